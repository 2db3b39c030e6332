// Plausible arguments for a kernel that nothing launches, from their names and from how its body uses them.
// Every size gets one value, and every tensor is a cube of it, so that most kernels stay in bounds.
import type { Definition } from "./definitions.ts";

export interface Guesses {
  /** By parameter, as the launch panel shows them. */
  values: Map<string, string>;
  /** Python, which may read the arguments from `meta`. */
  grid: string;
}

/** The length of each dimension, by their number. */
const sides = [4096, 4096, 128, 64, 16];

const isBlock = (name: string): boolean => /BLOCK|TILE|BLK|CHUNK|^B[A-Z]$/i.test(name) && !/GROUP|^n(um)?_/i.test(name);
const isStride = (name: string): boolean => /stride|^ld[a-z]$/i.test(name);

/** The names that lead an address: in `p = x + i; tl.load(p + j)`, both p and x. */
function pointersIn(code: string): Set<string> {
  const access =
    /tl\.(?:load|store|atomic_\w+|make_block_ptr|\w*make_tensor_descriptor)\(\s*(?:\w+\s*=\s*)?[(\s]*(\w+)/g;
  const pointers = new Set([...code.matchAll(access)].map((match) => match[1] ?? ""));
  const assignments = [...code.matchAll(/^\s*(\w+)\s*=[(\s]*(\w+)\s*(?:\+|$)/gm)];
  // A Set's loop also visits what is added on the way.
  for (const pointer of pointers) {
    assignments.forEach(([, target, first]) => target === pointer && pointers.add(first ?? ""));
  }
  return pointers;
}

/** Which tensor a stride belongs to: "a" for stride_am, a_stride_m, a_row_stride and stride_a_row. */
function ownerOf(stride: string): string {
  const words = stride
    .toLowerCase()
    .split("_")
    .filter((word) => word && !word.includes("stride"));
  const first = words[0] ?? stride;
  return words.length === 1 && /^stride/i.test(stride) ? first.slice(0, -1) : first;
}

/** Each stride's dimension, counted from the last. One on its own is taken to be that of the rows. */
function strideDepths(strides: string[]): Map<string, number> {
  const groups = Map.groupBy(strides, ownerOf);
  return new Map(
    [...groups.values()].flatMap((group) =>
      group.map((name, index): [string, number] => [
        name,
        group.length === 1 ? 1 : Math.min(group.length - 1 - index, 3),
      ]),
    ),
  );
}

/** Whether what is loaded through the pointer goes into another address. */
function holdsIndices(pointer: string, code: string): boolean {
  const loaded = new RegExp(String.raw`(\w+)\s*=\s*tl\.load\(\s*${pointer}\b`).exec(code)?.[1];
  return new RegExp(String.raw`tl\.(load|store|atomic_\w+)\(\w+ \+ [^,()]*\b${loaded ?? "$^"}\b`).test(code);
}

function tensorGuess(name: string, code: string, shape: string): string {
  if (/idx|index|indices|ids|offsets|label|target|len|count|lock|mask/i.test(name) || holdsIndices(name, code)) {
    return `i32${shape} zeros`;
  }
  return `${code.includes("tl.dot") ? "fp16" : "fp32"}${shape}`;
}

/** Nothing for what seems to be a size. */
function scalarGuess(name: string, annotation: string, body: string): string | undefined {
  const compared = new RegExp(String.raw`\b${name}\s*==\s*("[^"]*"|'[^']*')`).exec(body)?.[1];
  const tested = new RegExp(String.raw`\b(if|elif|and|or|not)\s+${name}\s*(:|and\b|or\b|else\b)`).test(body);
  const rules: [applies: boolean, value: string][] = [
    [compared !== undefined, compared ?? ""],
    [tested || /^(is|has|use|do|with|enable|allow|even)_|causal/i.test(name), "False"],
    [/dtype|_type$|_ty$/i.test(name), "tl.float32"],
    [/precision/i.test(name), '"ieee"'],
    [/(^|_)eps/i.test(name), "1e-5"],
    [/scale|alpha|beta|gamma|prob|rate|ratio|temp|decay|^(p|lr)$/i.test(name) || annotation.includes("float"), "0.5"],
    [/seed|offset|start|ignore/i.test(name), "0"],
    [/group/i.test(name), "8"],
    [/stages/i.test(name), "2"],
    [/warps/i.test(name), "4"],
    [/split/i.test(name), "1"],
  ];
  return rules.find(([applies]) => applies)?.[1];
}

/** The count of programs along an axis: one for each block that its index is scaled by, or else on axis 0 for each row. */
function programsAlong(axis: number, body: string, blocks: string[], side: number): string {
  const id = String.raw`tl\.program_id\((?:axis\s*=\s*)?${axis}\)(?:\.to\([\w.]+\))?`;
  const variable = new RegExp(String.raw`(\w+)\s*=\s*${id}\s*$`, "m").exec(body)?.[1];
  const index = variable ? String.raw`(?:${id}|\b${variable}\b)` : id;
  const uses = (pattern: string): boolean => new RegExp(pattern).test(body);
  const scaledBy = blocks.filter((block) => uses(String.raw`${index}\s*\*\s*${block}\b|\b${block}\s*\*\s*${index}`));
  const isSplit = axis === 0 && scaledBy.length === 0 && uses(String.raw`${index}\s*(//|%)`);
  const counts = (isSplit ? blocks : scaledBy)
    .slice(0, isSplit ? 2 : 1)
    .map((block) => `triton.cdiv(${side}, meta["${block}"])`);
  return counts.join(" * ") || (axis === 0 && uses(id) && side < (sides[1] ?? 0) ? String(side) : "1");
}

/** `supplied` are the parameters that the kernel's decorators set. `code` is its body and those of its helpers. */
export function guessArguments({ required, body }: Definition, supplied: Set<string>, code: string): Guesses {
  const known = pointersIn(code);
  const names = required.map(({ name }) => name);
  const isConstexpr = (name: string): boolean =>
    required.some((it) => it.name === name && it.annotation.includes("constexpr"));
  const pointers = names.filter((name) => !isConstexpr(name) && (known.has(name) || /ptrs?$|^ptr/i.test(name)));
  const blocks = names.filter((name) => isBlock(name) && !pointers.includes(name));
  const depths = strideDepths(names.filter(isStride));
  const scalars = new Map(required.map(({ name, annotation }) => [name, scalarGuess(name, annotation, body)]));
  const sizes = names.filter(
    (name) => ![...pointers, ...blocks].includes(name) && !depths.has(name) && !scalars.get(name),
  );
  const isMatrix =
    sizes.length > 1 || blocks.length > 1 || sizes.some((name) => new RegExp(String.raw`\*\s*${name}\b`).test(body));
  const rank = Math.max(isMatrix ? 2 : 1, ...[...depths.values()].map((depth) => depth + 1));
  const side = sides[rank] ?? 0;
  const block = rank === 1 ? 1024 : blocks.length > 1 ? Math.min(side, 64) : side;

  const guess = (name: string): string => {
    if (pointers.includes(name)) {
      return tensorGuess(name, code, `[${Array<number>(rank).fill(side).join(", ")}]`);
    }
    const depth = depths.get(name);
    return depth !== undefined
      ? String(side ** depth)
      : (scalars.get(name) ?? String(blocks.includes(name) ? block : side));
  };
  const counts = [0, 1, 2].map((axis) => programsAlong(axis, body, blocks, side));
  return {
    values: new Map(names.filter((name) => !supplied.has(name)).map((name) => [name, guess(name)])),
    grid: `lambda meta: (${counts.join(", ")})`,
  };
}
