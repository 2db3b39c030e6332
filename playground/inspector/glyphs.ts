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

  /** Gives a GlyphBox of host.h. The faces are plain, bold and monospace. */
  draw(face: number, pixels: number, codePoint: number): number[] {
    const { pen, style } = this;
    const character = String.fromCodePoint(codePoint);
    const family = face === 2 ? style.getPropertyValue("--mono") || "monospace" : style.fontFamily;
    pen.reset();
    pen.font = `${face === 1 ? 600 : 400} ${pixels}px ${family}`;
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
