type Tags = HTMLElementTagNameMap;

/** An element of index.html. */
export function byId<T extends keyof Tags>(id: string, tag: T): Tags[T] {
  const found = document.querySelector<Tags[T]>(`${tag}#${id}`);
  if (!found) {
    throw new Error(`index.html has no <${tag} id="${id}">`);
  }
  return found;
}

/** A new element. Strings among the children stay text. */
export function element<T extends keyof Tags>(tag: T, className: string, ...children: (Node | string)[]): Tags[T] {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

export function button(label: string, onClick: () => void, className = ""): HTMLButtonElement {
  const made = element("button", className, label);
  made.type = "button";
  made.addEventListener("click", onClick);
  return made;
}

/** A small button that shows a sign, and tells its purpose to screen readers and on hover. */
export function signButton(sign: string, purpose: string, onClick: () => void): HTMLButtonElement {
  const made = button(sign, onClick, "sign");
  made.ariaLabel = made.title = purpose;
  return made;
}

export type MenuItem = [value: string, label: string];

/** Leaves the items alone when they are the same, so that an open menu stays open. */
export function setOptions(select: HTMLSelectElement, items: MenuItem[], value: string): void {
  const shown = [...select.options].map((option) => [option.value, option.textContent]);
  if (JSON.stringify(shown) !== JSON.stringify(items)) {
    select.replaceChildren(...items.map(([itemValue, label]) => new Option(label, itemValue)));
  }
  select.value = value;
}

/** The arrow keys move among the buttons of a row of tabs, and press them. */
export function pressWithArrows(row: HTMLElement): void {
  row.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const tabs = [...row.querySelectorAll<HTMLElement>("button[aria-pressed]:not([hidden])")];
    const index = tabs.findIndex((tab) => tab === event.target);
    if (step && index >= 0) {
      const next = tabs.at((index + step) % tabs.length);
      next?.focus();
      next?.click();
    }
  });
}

export function download(name: string, text: string): void {
  const anchor = element("a", "");
  anchor.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  anchor.download = name;
  anchor.click();
  URL.revokeObjectURL(anchor.href);
}

export function bytes(count: number): string {
  return count < 1024 ? `${count} B` : `${Number((count / 1024).toFixed(1))} KiB`;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.max(1, Math.round(milliseconds))} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

/** A heading that starts with "#" is that of a column of numbers. */
export function table(headings: string[], rows: HTMLElement[]): HTMLElement {
  const cells = headings.map((text) => element("th", text.startsWith("#") ? "number" : "", text.replace(/^#/, "")));
  const head = element("thead", "", element("tr", "", ...cells));
  return element("div", "table", element("table", "", head, element("tbody", "", ...rows)));
}
