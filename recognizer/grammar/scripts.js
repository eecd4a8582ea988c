// W3C Semantic Interpretation (SISR 1.0) for one utterance. script_worker.py calls the function that this evaluates to.
(() => {
  const {parse, stringify} = JSON;
  const values = [];
  const grammars = {};
  let current = {out: {}, rules: {}, meta: {}};

  // Names that no script has declared: the older drafts' $, $$ and $rule, and Nuance's bare keys and rules.
  const undeclared = (bare) => new Proxy({}, {
    has: (_, name) => name.startsWith("$") || name.startsWith("SWI_") || (bare && !(name in globalThis || name.startsWith("__"))),
    get(_, name) {
      if (typeof name !== "string") return undefined;
      const {rules, meta} = current;
      if (name === "$") return current.out;
      if (name === "$$") return rules.latest();
      if (name === "$meta") return meta.current();
      if (name === "$$$") return meta.latest();
      if (name[0] === "$") return name.endsWith("$") ? meta[name.slice(1, -1)] : rules[name.slice(1)];
      if (name === "SWI_literal") return meta.current().text;
      return Object.hasOwn(rules, name) ? rules[name] : current.out?.[name];
    },
    set(_, name, value) {
      if (name === "$") current.out = value;
      else current.out[name] = value;
      return true;
    },
  });

  // Header tags share one scope, and the tags of each use of a rule share one within it.
  const openGrammar = Function("__names", "__next", `with (__names) return (function (__next) {
    for (var __code; (__code = __next()) !== undefined; ) eval(__code);
    return function (__next, __rule) {
      var rules = __rule.rules, meta = __rule.meta;
      with (__rule.scope) for (var __code; (__code = __next()) !== undefined; ) eval(__code);
    };
  })(__next);`);

  globalThis.__line = 0; // of the tag that is running, for errors that no script can catch
  return (request) => {
    const {grammar, header, bare, steps} = parse(request);
    const read = new Set();
    let text = "", latest = () => undefined, latestMeta;
    const rules = Object.create({latest: () => latest()});
    const meta = Object.create({current: () => ({text}), latest: () => latestMeta});
    const rule = {out: {}, rules, meta};
    rule.scope = Object.create(null, {out: {get: () => rule.out, set: (value) => { rule.out = value; }}});
    const nextCode = (waiting) => () => {
      for (let step; (step = waiting.shift()); ) {
        if ("code" in step) {
          ({line: __line, text = ""} = step);
          return step.code;
        }
        const value = "handle" in step ? values[step.handle] : step.value, {number} = step;
        latest = () => (read.add(number), value);
        latestMeta = {text: step.text};
        Object.defineProperty(rules, step.rule, {get: latest, configurable: true, enumerable: true});
        meta[step.rule] = latestMeta;
      }
    };
    try {
      current = rule;
      grammars[grammar] ??= openGrammar(undeclared(bare), nextCode(header));
      grammars[grammar].call(rule.out, nextCode(steps), rule);
      return stringify({value: rule.out, handle: values.push(rule.out) - 1, read: [...read]});
    } catch (error) {
      return stringify({error: String(error)});
    }
  };
})()
