// The dialog of examples and of the user's own work.
import { button, byId, element, plural, signButton } from "./dom.ts";
import { type Example, examples } from "./examples.ts";
import { type Program, programOf, unnamed } from "./program.ts";
import { deleteWork, type ListedWork, listWorks, type WorkHandle } from "./shelf.ts";

const blank = "import torch\nimport triton\nimport triton.language as tl\n\n\n";

/** What a reader may be looking for, by the sign of it in the source. */
const topics: [RegExp, string][] = [
  [/tl\.dot\(/, "tensor cores"],
  [/tl\.(sum|max|min|reduce)\(/, "reduction"],
  [/tl\.atomic_/, "atomics"],
  [/descriptor/i, "descriptors"],
  [/triton\.autotune/, "autotuned"],
];

export class Gallery {
  private readonly dialog = byId("gallery", "dialog");
  private readonly onOpen: (program: Program, work?: WorkHandle) => void;

  constructor(onOpen: (program: Program, work?: WorkHandle) => void) {
    this.onOpen = onOpen;
    byId("examples", "div").append(...examples.map((example) => this.card(example)));
    byId("new-work", "button").addEventListener("click", () => this.open(programOf({ name: unnamed, text: blank })));
    byId("show-gallery", "button").addEventListener("click", () => {
      this.showWorks();
      this.dialog.showModal();
    });
  }

  private open(program: Program, work?: WorkHandle): void {
    this.dialog.close();
    this.onOpen(program, work);
  }

  private card({ program, summary, kind }: Example): HTMLElement {
    const [{ name, text }] = program.files;
    const tags = kind === "tour" ? ["tour"] : topics.filter(([sign]) => sign.test(text)).map(([, topic]) => topic);
    const card = button("", () => this.open(program), "card");
    card.ariaLabel = name;
    card.append(
      element("b", "", name),
      element("span", "", summary),
      element("span", "tags", ...tags.map((tag) => element("span", kind === "tour" ? "tag unsure" : "tag", tag))),
    );
    return card;
  }

  private showWorks(): void {
    const rows = listWorks().map((work) => this.row(work));
    const none = element("li", "", "Whatever you edit is kept here, in this browser.");
    byId("works", "ul").replaceChildren(...(rows.length > 0 ? rows : [none]));
  }

  private row({ program, id, saved }: ListedWork): HTMLElement {
    const [{ name, text }] = program.files;
    const facts = [
      /@triton\.jit.*\s+def (\w+)/.exec(text)?.[1] ?? "no kernel",
      plural(text.split("\n").length, "line"),
      new Date(saved).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" }),
    ];
    const open = button("", () => this.open(program, { id, saved }), "quiet");
    open.append(element("b", "", name), " ", element("span", "", facts.join(" · ")));
    const remove = signButton("×", `Delete ${name}`, () => {
      if (confirm(`Delete ${name} for good?`)) {
        deleteWork(id);
        this.showWorks();
      }
    });
    return element("li", "", open, remove);
  }
}
