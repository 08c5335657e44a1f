// The request as text: JSON to send, and commands to copy. An object is a list of pairs here, since
// JavaScript's own would move an option named "2" to the front, and a model notices the order.

class Pairs {
  constructor(pairs) {
    this.pairs = pairs;
  }
}

// JSON that the user typed, which keeps its own spelling of numbers.
class Typed {
  constructor(text) {
    this.text = text;
  }
}

function criteriaOf({ type, options }) {
  if (type === "score") return options.map(([level]) => level);
  if (type === "choice") return new Pairs(options.map(([name, text]) => [name, text || null]));
  const meanings = options.map(([, text], i) => [i ? "false" : "true", text]).filter(([, text]) => text);
  return meanings.length ? new Pairs(meanings) : undefined;
}

const object = (members) => new Pairs(Object.entries(members).filter(([, value]) => value !== undefined));

export function buildQuestions(questions) {
  const asked = questions.map((question) => {
    const { id, type, instructions } = question;
    return [id, object({ type, instructions, criteria: criteriaOf(question) })];
  });
  return new Pairs(asked);
}

// Throws if the state is meant as JSON and is not.
export function buildRequest({ model, state, isJson, media, questions }) {
  if (isJson) JSON.parse(state);
  const urls = (video) => {
    const chosen = media.filter((medium) => medium.video === video);
    return chosen.length ? chosen.map((medium) => medium.url) : undefined;
  };
  return object({
    model: model || undefined,
    state: isJson ? new Typed(state.trim()) : state,
    questions: buildQuestions(questions),
    images: urls(false),
    videos: urls(true),
  });
}

function write(value, python, indent = "") {
  const inner = indent + (python ? "    " : "  ");
  if (value instanceof Typed) return python ? `json.loads(${JSON.stringify(value.text)})` : value.text;
  if (Array.isArray(value)) return `[${value.map((item) => write(item, python, inner)).join(", ")}]`;
  if (!(value instanceof Pairs)) return value === null && python ? "None" : JSON.stringify(value);
  const lines = value.pairs.map(([key, item]) => `\n${inner}${JSON.stringify(key)}: ${write(item, python, inner)}`);
  return `{${lines.join(",")}\n${indent}}`;
}

export const asJson = (request) => write(request, false);

// The shell reads nothing in a quoted here-document, and no line of JSON can be its end.
export function asCurl(request, url, keyed) {
  const key = keyed ? ' -H "Authorization: Bearer $ELIGO_API_KEY"' : "";
  const quoted = `'${url.replaceAll("'", "'\\''")}'`;
  return `curl -sS ${quoted}${key} \\
  -H 'Content-Type: application/json' --data-binary @- <<'END'
${asJson(request)}
END
`;
}

export function asPython(request, url, keyed) {
  const key = keyed ? ', "Authorization": "Bearer " + os.environ["ELIGO_API_KEY"]' : "";
  return `import json${keyed ? "\nimport os" : ""}
from urllib.request import Request, urlopen

body = ${write(request, true)}
headers = {"Content-Type": "application/json"${key}}
with urlopen(Request(${JSON.stringify(url)}, json.dumps(body).encode(), headers)) as reply:
    print(json.dumps(json.load(reply), indent=2))
`;
}
