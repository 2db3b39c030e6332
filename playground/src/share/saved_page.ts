// The playground as one HTML file that holds the compiler and a repro, and needs no server.
import { fetchModule, setModuleSource } from "../../../web/module_download.ts";

/** The document as it was loaded. Modules are evaluated before main.ts changes anything. */
const pristine = document.documentElement.cloneNode(true) as HTMLElement;

function embedded(id: string): HTMLElement | null {
  return document.querySelector(`script#${id}`);
}

export const isSavedPage = embedded("saved-compiler") !== null;
/** Where the playground that saved this page was hosted, if it was. */
export const savedBase = embedded("saved-repro")?.dataset.base;

function dataUrl(blob: Blob): Promise<string> {
  const reader = new FileReader();
  return new Promise((resolve, reject) => {
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error("it could not be encoded"));
    reader.readAsDataURL(blob);
  });
}

/** Compressed, and in letters that cannot end an element. */
async function pack(content: Response): Promise<string> {
  return dataUrl(await new Response(content.body?.pipeThrough(new CompressionStream("gzip"))).blob());
}

async function unpack(id: string): Promise<Response> {
  const { body } = await fetch(embedded(id)?.textContent ?? "");
  return new Response(body?.pipeThrough(new DecompressionStream("gzip")));
}

/** Has the compiler load from this file, and gives the repro that the file holds. */
export async function openSavedPage(): Promise<string> {
  setModuleSource(() => unpack("saved-compiler"));
  return (await unpack("saved-repro")).text();
}

async function get(address: string | null): Promise<Response> {
  const response = await fetch(address ?? "");
  if (!response.ok) {
    throw new Error(`${address} gave status ${response.status}`);
  }
  return response;
}

async function inlineFiles(page: HTMLElement): Promise<void> {
  for (const link of page.querySelectorAll("link")) {
    link.href = await dataUrl(await (await get(link.getAttribute("href"))).blob());
    link.removeAttribute("crossorigin");
  }
  for (const script of page.querySelectorAll("script[src]")) {
    const code = await (await get(script.getAttribute("src"))).text();
    script.removeAttribute("src");
    // These can occur only within a string or a regular expression, where the escape means the same.
    script.textContent = code.replace(/<(?=\/script|!--)/gi, "\\x3C");
  }
}

function embed(page: HTMLElement, id: string, text: string): HTMLElement {
  const script = Object.assign(document.createElement("script"), { id, type: "text/plain", text });
  page.querySelector(`script#${id}`)?.remove();
  page.querySelector("body")?.append(script);
  return script;
}

/** Rejects with a reason that can be shown. */
export async function savePage(repro: string, base: string | undefined): Promise<string> {
  const page = pristine.cloneNode(true) as HTMLElement;
  await inlineFiles(page);
  embed(page, "saved-compiler", await pack(await fetchModule()));
  Object.assign(embed(page, "saved-repro", await pack(new Response(repro))).dataset, base && { base });
  return `<!doctype html>\n<html lang="en">${page.getHTML()}</html>\n`;
}
