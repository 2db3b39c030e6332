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

export function button(label: string, onClick: () => void): HTMLButtonElement {
  const made = element("button", "", label);
  made.addEventListener("click", onClick);
  return made;
}

export function setOptions(select: HTMLSelectElement, options: [value: string, label: string][], value: string): void {
  select.replaceChildren(...options.map(([optionValue, label]) => new Option(label, optionValue)));
  select.value = value;
}

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString("en")} ${count === 1 ? noun : nouns}`;
}

export function duration(milliseconds: number): string {
  return milliseconds < 1000 ? `${Math.max(1, Math.round(milliseconds))} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}
