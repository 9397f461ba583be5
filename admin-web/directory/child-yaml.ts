export interface ChildPlan {
  readonly node: string;
  readonly parent: string;
  readonly url: string;
  /** Nothing if it logs in by certificate. */
  readonly password: string | undefined;
  readonly adminPassword: string;
  readonly secretsKey: string;
  readonly amqpPort: number;
  readonly httpPort: number;
  /** What the admins above may be there. */
  readonly role: string;
}

export function isLoopback(url: string): boolean {
  return /^\w+:\/\/(localhost|127\.[\d.]+|\[::1\])(:\d+)?$/.test(url);
}

/** A whole config for a new child, which `aos2 start` takes as it is. */
export function childYaml(plan: ChildPlan): string {
  const { node, parent, url, password, adminPassword, secretsKey, amqpPort, httpPort, role } = plan;
  const isSecure = url.startsWith('amqps:');
  const own = password === undefined ? `cert: ${quote(`pki/${node}.crt`)}, key: ${quote(`pki/${node}.key`)}, ` : '';
  const lines = [
    `node: ${quote(node)}`,
    `data: ${quote(`./data/${node.toLowerCase().replace(':', '.')}`)}`,
    `listen: { amqp: "127.0.0.1:${amqpPort}", http: "127.0.0.1:${httpPort}" }`,
    isSecure && `tls: { ${own}ca: pki/ca.crt }`,
    'parent:',
    `  node: ${quote(parent)}`,
    `  urls: [${quote(url)}]`,
    password !== undefined && `  password: ${quote(password)}`,
    !isSecure && !isLoopback(url) && '  allowPlaintext: true',
    `  roles: [${role && `{ role: ${role} }`}]`,
    'admins:',
    `  - { name: admin, password: ${quote(adminPassword)} }`,
    `secrets: { key: ${quote(secretsKey)} }`,
  ];
  return `${lines.filter(Boolean).join('\n')}\n`;
}

/** A config would take `${` for a variable of the environment. */
function quote(text: string): string {
  return JSON.stringify(text.split('${').join('$${'));
}
