const files = import.meta.glob<string>("../../examples/*.py", { query: "?raw", import: "default", eager: true });

/** The text of each file in examples/, by its name. */
export const examples = new Map(Object.entries(files).map(([path, text]) => [path.replace(/.*\//, ""), text]));

export const firstExample = "softmax.py";
