// The functions that a script defines, from the editor's own parser, which forgives half-written code.
import { pythonLanguage } from "@codemirror/lang-python";

export type Syntax = ReturnType<typeof pythonLanguage.parser.parse>["topNode"];

export interface Definition {
  name: string;
  /** The parameters without a default. */
  required: { name: string; annotation: string }[];
  body: string;
  decorators: Syntax[];
}

export function textOf(source: string, node: Syntax | null | undefined): string {
  return node ? source.slice(node.from, node.to) : "";
}

/** The items of a list, a tuple or a call's arguments. A keyword argument gives its name and its value. */
export function itemsOf(node: Syntax | null | undefined): Syntax[] {
  const items: Syntax[] = [];
  for (let child = node?.firstChild; child; child = child.nextSibling) {
    if (!/^([()[\],]|Comment|AssignOp)$/.test(child.name)) {
      items.push(child);
    }
  }
  return items;
}

function requiredOf(source: string, list: Syntax | null): Definition["required"] {
  return (list?.getChildren("VariableName") ?? []).flatMap((name) => {
    const annotation = name.nextSibling?.name === "TypeDef" ? name.nextSibling : null;
    const isOptional = (annotation ?? name).nextSibling?.name === "AssignOp";
    const isParameter = !/^(AssignOp|\*\*?)$/.test(name.prevSibling?.name ?? "");
    return isParameter && !isOptional ? [{ name: textOf(source, name), annotation: textOf(source, annotation) }] : [];
  });
}

export function definitionsIn(source: string): Definition[] {
  const definitions: Definition[] = [];
  pythonLanguage.parser.parse(source).iterate({
    enter: ({ name, node }) => {
      if (name === "FunctionDefinition") {
        definitions.push({
          name: textOf(source, node.getChild("VariableName")),
          required: requiredOf(source, node.getChild("ParamList")),
          body: textOf(source, node.getChild("Body")).replace(/#.*/g, ""),
          decorators: node.parent?.getChildren("Decorator") ?? [],
        });
      }
      return name !== "FunctionDefinition" && name !== "ClassDefinition";
    },
  });
  return definitions;
}
