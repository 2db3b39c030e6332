// Calls of a file's pytest functions, which are the best host code that a file without launches has.
import { type Definition, itemsOf, type Syntax, textOf } from "./definitions.ts";

const maxCalls = 12;

/** One `parametrize` as the arguments of its first two cases. */
function casesOf(source: string, decorator: Syntax): string[] {
  const [names, values] = itemsOf(decorator.getChild("ArgList"));
  const keys = textOf(source, names).match(/\w+/g) ?? [];
  const listed = values?.name === "ArrayExpression" ? itemsOf(values).slice(0, 2) : [];
  const written = (parts: string[]): string => keys.map((key, index) => `${key}=${parts[index]}`).join(", ");
  const unpacked = (value: string): string =>
    written(keys.map((_, index) => (keys.length > 1 ? `${value}[${index}]` : value)));
  if (listed.length === 0) {
    return [unpacked(`list(${textOf(source, values)})[0]`)];
  }
  return listed.map((value) =>
    keys.length > 1 && value.name === "TupleExpression"
      ? written(itemsOf(value).map((item) => textOf(source, item)))
      : unpacked(textOf(source, value)),
  );
}

/** The first case, and then, since a test may skip that, each case that differs from it in one parameter. */
function callsOf(source: string, { name, decorators, required }: Definition): string[] {
  const axes = decorators
    .filter((decorator) => /^@[\w.]*parametrize\(/.test(textOf(source, decorator)))
    .map((decorator) => casesOf(source, decorator));
  const first = axes.map((cases) => cases[0] ?? "");
  if (required.some((parameter) => parameter.name === "device") && !/\bdevice=/.test(first.join())) {
    first.push('device="cuda"');
  }
  const others = axes.flatMap((cases, axis) => (cases[1] ? [first.with(axis, cases[1])] : []));
  return [first, ...others.reverse()].map((parts) => `${name}(${parts.join(", ")})`);
}

export function testCalls(source: string, definitions: Definition[]): string[] {
  const tests = definitions.filter(({ name }) => name.startsWith("test"));
  return tests.flatMap((test) => callsOf(source, test)).slice(0, maxCalls);
}
