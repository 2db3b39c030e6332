// The page's fonts and colours, as the browser draws them.

const colourNames = ["surface", "page", "line", "text", "muted", "accent", "good", "bad", "unsure"];

export class Glyphs {
  private readonly style: CSSStyleDeclaration;
  private readonly pen: OffscreenCanvasRenderingContext2D;
  private size: [width: number, height: number] = [0, 0];

  constructor(styled: Element) {
    const pen = new OffscreenCanvas(256, 256).getContext("2d", { willReadFrequently: true });
    if (!pen) {
      throw new Error("there is no 2D canvas");
    }
    this.pen = pen;
    this.style = getComputedStyle(styled);
  }

  /** The faces are plain, bold and monospace. */
  private font(face: number, pixels: number): string {
    const family = face === 2 ? this.style.getPropertyValue("--mono") || "monospace" : this.style.fontFamily;
    return `${face === 1 ? 600 : 400} ${pixels}px ${family}`;
  }

  /** A glyph is drawn once, so a web font must not arrive after it. */
  async loadFonts(): Promise<void> {
    await Promise.allSettled([0, 1, 2].map((face) => document.fonts.load(this.font(face, 13))));
  }

  /** Gives a GlyphBox of host.h. */
  draw(face: number, pixels: number, codePoint: number): number[] {
    const { pen } = this;
    const character = String.fromCodePoint(codePoint);
    pen.reset();
    pen.font = this.font(face, pixels);
    const box = pen.measureText(character);
    // Smoothing reaches a pixel beyond the outline.
    const left = Math.ceil(box.actualBoundingBoxLeft) + 1;
    const top = Math.ceil(box.actualBoundingBoxAscent) + 1;
    this.size = [left + Math.ceil(box.actualBoundingBoxRight) + 1, top + Math.ceil(box.actualBoundingBoxDescent) + 1];
    // A browser tunes the weight of text to its colour, and grey suits both themes.
    pen.fillStyle = "grey";
    pen.fillText(character, left, top);
    return [-left, -top, ...this.size, Math.round(box.width)];
  }

  coverage(): Uint8ClampedArray {
    return this.pen.getImageData(0, 0, ...this.size).data.filter((_, index) => index % 4 === 3);
  }

  /** Each as red, green, blue and alpha, from the lowest byte up. */
  colours(): Record<string, number> {
    const { pen } = this;
    const resolve = (name: string): number => {
      pen.fillStyle = this.style.getPropertyValue(`--${name}`);
      pen.fillRect(0, 0, 1, 1);
      return new DataView(pen.getImageData(0, 0, 1, 1).data.buffer).getUint32(0, true);
    };
    return Object.fromEntries(colourNames.map((name) => [name, resolve(name)]));
  }
}
