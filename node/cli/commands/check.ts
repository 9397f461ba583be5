import { loadWholeConfig } from '../../config/load.ts';
import { loadTls } from '../../socket/index.ts';
import { plural, print } from '../terminal.ts';

export async function check(file: string): Promise<void> {
  const { settings } = await loadWholeConfig(file);
  const { node, parent, children, subscribers, routes, admins, tls, tlsListeners, flows } = settings;
  const parts = [
    `node ${node}`,
    parent ? `parent ${parent.node}` : 'no parent',
    plural(children.length, 'child', 'children'),
    plural(subscribers.length, 'subscriber'),
    plural(routes.length, 'route'),
    plural(admins.length, 'admin'),
    ...(flows ? [plural(flows.length, 'flow')] : []),
  ];
  print(`${file} is valid: ${parts.join(', ')}`);
  const [own] = loadTls(tls ?? {}).chain;
  if (!own) return;
  const until = new Date(own.validTo).toISOString();
  print(
    `TLS on ${tlsListeners?.join(', ') || 'no listener'}, for ${own.subjectAltName ?? own.subject}, until ${until}`,
  );
}
