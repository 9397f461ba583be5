const TOKEN = /(?<=^|\s)#.*|\d?[<>]+&? *\S+|[\n;|&]+|(?:'[^']*'|"(?:\$\(.*\)|[^"])*"|\$\(.*\)|[^\s;|&<>'"])+/g;
const ASSIGNMENT = /^\w+=/;

export const isShell = ({ language }) => language === 'sh' || language === 'console';

/** What a reader types, and in a console block what the page shows in answer. */
export function exchangesOf({ language, text }) {
  if (language === 'sh') return [{ typed: text, shown: '' }];
  return text
    .split(/^\$ /m)
    .slice(1)
    .map((part) => /^(?<typed>.*?(?<!\\)\n)(?<shown>.*)/s.exec(part).groups);
}

/** The words of each command, without quotes, comments, redirections and assignments. Nothing is expanded. */
export function commandsIn(script) {
  const commands = [[]];
  for (const token of script.replaceAll('\\\n', '').match(TOKEN) ?? []) {
    const words = commands.at(-1);
    const substituted = /^\w+=\$\((.*)\)$/.exec(token);
    if (/^[\n;|&]/.test(token)) commands.push([]);
    else if (substituted) commands.push(...commandsIn(substituted[1]), []);
    else if (!/^(#|\d?[<>])/.test(token) && (words.length > 0 || !ASSIGNMENT.test(token))) {
      words.push(token.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
    }
  }
  return commands.filter((words) => words.length > 0);
}

export const commandsOf = (block) => exchangesOf(block).flatMap(({ typed }) => commandsIn(typed));

/** Ids, numbers and the widths of columns differ from run to run, and a sample with a line `...` is an excerpt. */
export function showsTheSame(shown, output) {
  const linesOf = (text) =>
    text
      .split('\n')
      .map((line) =>
        line
          .trim()
          .replace(/\b[\da-f]{12}\b|\d[\d.]*(?= m?s\b)|\d+/g, '0')
          .replace(/\s+/g, ' '),
      )
      .filter(Boolean);
  const [wanted, given] = [linesOf(shown), linesOf(output)];
  if (!wanted.includes('...')) return wanted.join('\n') === given.join('\n');
  let from = 0;
  for (const line of wanted.filter((each) => each !== '...')) {
    from = given.indexOf(line, from) + 1;
    if (from === 0) return false;
  }
  return true;
}
