// Host code for a program that launches nothing: a call of one of its tests, or else a kernel with guessed arguments.
import type { Listing, Subject } from "../../../web/protocol.ts";
import { inputOf, type Program, subjectOf } from "../program.ts";
import { type Definition, definitionsIn, textOf } from "./definitions.ts";
import { guessArguments } from "./guesses.ts";
import { toPython } from "./settings.ts";
import { testCalls } from "./test_calls.ts";

export interface Proposal {
  call: string;
  /** Set when the arguments are guessed. */
  guessed?: { kernel: string; values: Map<string, string> };
}

export interface Answered<R> {
  subject: Subject;
  response: R;
  proposal?: Proposal;
}

function guess(
  { files, launch }: Program,
  kernel: Listing["kernels"][number],
  definition: Definition,
  all: Definition[],
): Proposal {
  const source = files[0].text;
  const decorators = definition.decorators.map((decorator) => textOf(source, decorator));
  const helpers = all.filter(({ name }) => definition.body.includes(`${name}(`));
  const code = [definition, ...helpers].map(({ body }) => body).join("\n");
  const heuristics = decorators.filter((text) => text.includes("heuristics")).join();
  const supplied = [...heuristics.matchAll(/["'](\w+)["']\s*:/g), ...(kernel.configs[0] ?? "").matchAll(/(\w+)=/g)];
  const { values, grid } = guessArguments(definition, new Set(supplied.map((match) => match[1] ?? "")), code);
  const typed = new Map(launch.edits.map(({ name, text }) => [name, text]));
  const settings = [...values].map(([name, value]) => `${name}=${toPython(typed.get(name) ?? value)}`);
  return { call: `${kernel.name}[${grid}](${settings.join(", ")})`, guessed: { kernel: kernel.name, values } };
}

/** From the best to the last resort. */
function proposalsFor(program: Program, { kernels }: Listing): Proposal[] {
  const source = program.files[0].text;
  const definitions = definitionsIn(source);
  const chosen = program.launch.guess;
  const tests = chosen ? [] : testCalls(source, definitions).map((call) => ({ call }));
  const kernel = kernels.find(({ name }) => name === (chosen ?? name));
  const definition = definitions.findLast(({ name }) => name === kernel?.name);
  return [...tests, ...(kernel && definition ? [guess(program, kernel, definition, definitions)] : [])];
}

function subjectWith(program: Program, target: string | undefined, { call, guessed }: Proposal): Subject {
  const edits = program.launch.edits.filter(({ name }) => !guessed?.values.has(name));
  return subjectOf({ ...program, call, launch: { ...program.launch, edits }, repro: undefined }, target);
}

/** Asks about the program, and if that launches nothing, about each proposal until one does. */
export async function askAboutLaunch<R extends { ok: boolean; listing?: Listing }>(
  program: Program,
  target: string | undefined,
  ask: (subject: Subject) => Promise<R>,
): Promise<Answered<R>> {
  const { guess: chosen } = program.launch;
  // The call "pass" lists the kernels without following the script.
  const subject = chosen ? { input: inputOf(program), choice: { call: "pass" }, target } : subjectOf(program, target);
  const answered: Answered<R> = { subject, response: await ask(subject) };
  const { ok, listing } = answered.response;
  if (!ok || !listing || listing.launches.length > 0 || (program.call.trim() && !chosen)) {
    return answered;
  }
  for (const proposal of proposalsFor(program, listing)) {
    const proposed = subjectWith(program, target, proposal);
    const response = await ask(proposed);
    if (proposal.guessed || response.listing?.launches.length) {
      return { subject: proposed, response, proposal };
    }
  }
  return answered;
}
