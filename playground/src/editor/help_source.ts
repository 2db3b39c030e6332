// What the editor's help asks of the compiler. Each answer is fetched at its first use, and kept.
import type { Core } from "../../../web/core.ts";
import type { LanguageName, Subject, Variable } from "../../../web/protocol.ts";

export interface Shown {
  /** Nothing while the editor's text does not compile, or has not been compiled yet. */
  subject: Subject | undefined;
  file: string;
}

export class HelpSource {
  private readonly core: Core;
  private readonly shown: () => Shown;
  private knownNames: LanguageName[] | undefined;
  private readonly knownVariables = new WeakMap<Subject, Promise<Variable[]>>();

  constructor(core: Core, shown: () => Shown) {
    this.core = core;
    this.shown = shown;
  }

  async names(): Promise<LanguageName[]> {
    this.knownNames ??= (await this.core.call({ op: "language" })).names;
    return this.knownNames ?? [];
  }

  /** Those of the file that is shown. They cost another compile. */
  async variables(): Promise<Variable[]> {
    const { subject, file } = this.shown();
    if (!subject) {
      return [];
    }
    const asked =
      this.knownVariables.get(subject) ??
      this.core
        .call({ op: "compile", ...subject, emit: ["variables"] })
        .then(({ compiled }) => compiled?.variables ?? []);
    this.knownVariables.set(subject, asked);
    return (await asked).filter(({ location }) => location.file === file);
  }
}
