// Everything that one state of the page asks of the compiler.
import { callAgent } from "../../web/agent.ts";
import type { Core } from "../../web/core.ts";
import { failure, type Response, type Stage, type Subject } from "../../web/protocol.ts";
import { type Answered, askAboutLaunch } from "./launch/proposal.ts";
import { deadlineMs } from "./live_compiler.ts";
import type { Program } from "./program.ts";
import { currentPairing } from "./run/pairing.ts";

/** How the old side of a diff differs from the new. */
export interface OtherSide {
  target: string | undefined;
  config: number | undefined;
}

export interface Wanted {
  program: Program;
  target: string | undefined;
  stage: Stage;
  otherSide: OtherSide | undefined;
}

export interface Compilation extends Answered<Response<"compile">> {
  program: Program;
  stage: Stage;
  /** The response that holds the stage. For SASS it is the agent's. */
  shown: Response<"compile">;
  other: Response<"compile"> | undefined;
  milliseconds: number;
}

async function compileHere(
  core: Core,
  subject: Subject,
  stage: Stage,
  signal: AbortSignal,
): Promise<Response<"compile">> {
  const response = await core.call({ op: "compile", ...subject, emit: [stage] }, { signal });
  // When a newer compile stops this one, its result is dropped. So one that is seen has met the deadline.
  return signal.aborted
    ? failure<"compile">(
        "limit",
        `the compile was stopped after ${deadlineMs / 1000} seconds`,
        "the next edit starts it again",
      )
    : response;
}

async function compileOnAgent(subject: Subject, stage: Stage, signal: AbortSignal): Promise<Response<"compile">> {
  const pairing = currentPairing();
  return pairing
    ? callAgent(pairing, { op: "compile", ...subject, emit: [stage] }, { signal })
    : failure<"compile">(
        "unpaired",
        "SASS comes from NVIDIA's ptxas and nvdisasm, which a small local agent runs. It needs no GPU.",
      );
}

function otherSubject({ input, choice, target }: Subject, side: OtherSide): Subject {
  // Values typed over one config would hide those of the other.
  const config = side.config === undefined ? {} : { config: side.config, defines: [] };
  return { input, choice: { ...choice, ...config }, target: side.target ?? target };
}

export async function compileProgram(
  core: Core,
  { program, target, stage, otherSide }: Wanted,
  signal: AbortSignal,
): Promise<Compilation> {
  const start = performance.now();
  const isRemote = stage === "sass";
  const answered = await askAboutLaunch(program, target, (subject) =>
    compileHere(core, subject, isRemote ? "ptx" : stage, signal),
  );
  const { subject, response } = answered;
  const compileStage = (of: Subject): Promise<Response<"compile">> =>
    isRemote ? compileOnAgent(of, stage, signal) : compileHere(core, of, stage, signal);
  const shown = isRemote && response.compiled ? await compileStage(subject) : response;
  const milliseconds = performance.now() - start;
  const other = otherSide && shown.compiled ? await compileStage(otherSubject(subject, otherSide)) : undefined;
  return { ...answered, program, stage, shown, other, milliseconds };
}
