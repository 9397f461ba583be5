/** As a prototype it gives no name a meaning. An object with none at all would be a slow dictionary. */
const NO_MEMBERS: object = Object.create(null);

/**
 * Makes the tables of headers for amqplib. It uses each as a prototype, and a new prototype costs V8 more than the
 * encoding does. So messages with the same names share one table, which holds only until the next call.
 */
export class Headers {
  private names: readonly string[] = [];
  private table: Record<string, unknown> = Object.create(NO_MEMBERS);

  tableOf(fields: readonly (readonly [name: string, value: unknown])[]): Record<string, unknown> {
    const { names } = this;
    if (fields.length !== names.length || fields.some(([name], place) => name !== names[place])) {
      this.names = fields.map(([name]) => name);
      this.table = Object.create(NO_MEMBERS);
    }
    for (const [name, value] of fields) this.table[name] = value;
    return this.table;
  }
}
