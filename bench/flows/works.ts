import { sum } from '../statistics.ts';

/** What goes in, and what must come out where. A run of # stands for the last digits of the message's number. */
export interface Lane {
  readonly input: string;
  readonly output: string;
  readonly to: string;
}

export interface Work {
  readonly address: string;
  readonly steps: readonly object[];
  readonly lanes: readonly Lane[];
}

export const A = 'BENCH.A';
export const B = 'BENCH.B';
export const CLIENT = 'BENCH.CLIENT';
const NUMBER = '##########';

export const USUAL_WAGONS = 8;

type Wagon = { readonly number: string; readonly station: string; readonly cargo: string; readonly weight: number };

function wagonsOf(length: number): Wagon[] {
  return Array.from({ length }, (_, at) => ({
    number: String(52345670 + at),
    station: `5230${at % 10}`,
    cargo: 'Уголь каменный',
    weight: 60 + (at % 10),
  }));
}

const elements = (fields: object): string =>
  Object.entries(fields)
    .map(([name, value]) => `<${name}>${value}</${name}>`)
    .join('');

function order(business: string, servicename: string, wagons = wagonsOf(USUAL_WAGONS)): string {
  const head = elements({ id: NUMBER, business, servicename });
  return `<order><head>${head}</head>${wagons.map((wagon) => `<wagon>${elements(wagon)}</wagon>`).join('')}</order>`;
}

function unchanged(input: string, to: string): Lane {
  return { input, output: input, to };
}

export const STYLESHEET = `<xsl:stylesheet version="1.0" xmlns:xsl="http://www.w3.org/1999/XSL/Transform">
  <xsl:output omit-xml-declaration="yes" encoding="UTF-8" indent="no"/>
  <xsl:template match="/order">
    <train id="{head/id}" weight="{sum(wagon/weight)}"><xsl:apply-templates select="wagon"/></train>
  </xsl:template>
  <xsl:template match="wagon">
    <car number="{number}" to="{station}"><xsl:value-of select="cargo"/></car>
  </xsl:template>
</xsl:stylesheet>`;

/** Those that Camel does too, in Routes.java. */
export function comparedWorks(wagonCount = USUAL_WAGONS): Record<'xpath' | 'xslt' | 'json', Work> {
  const wagons = wagonsOf(wagonCount);
  const [billing, freight] = [order('billing', 'rates', wagons), order('freight', 'rates', wagons)];
  const cars = wagons.map(({ number, station, cargo }) => `<car number="${number}" to="${station}">${cargo}</car>`);
  const train = `<train id="${NUMBER}" weight="${sum(wagons.map(({ weight }) => weight))}">${cars.join('')}</train>`;
  // JSON is terser, so the same size holds more wagons.
  const more = wagonsOf(Math.round(1.375 * wagonCount));
  const json = JSON.stringify({ head: { id: NUMBER, business: 'billing', servicename: 'rates' }, wagon: more });
  return {
    xpath: {
      address: 'BENCH.XPATH',
      steps: [{ route: [{ when: { xpath: "/order/head/business = 'billing'" }, to: A }, { to: B }] }],
      lanes: [unchanged(billing, A), unchanged(freight, B)],
    },
    xslt: {
      address: 'BENCH.XSLT',
      steps: [{ xslt: 'order.xsl' }, { to: A }],
      lanes: [{ input: billing, output: train, to: A }],
    },
    json: {
      address: 'BENCH.JSON',
      steps: [{ jsonToXml: { root: 'order', plain: true } }, { to: A }],
      lanes: [{ input: json, output: order('billing', 'rates', more), to: A }],
    },
  };
}

export const TABLE_ROWS = [10, 100, 1000, 10_000] as const;

export function tableOf(rows: number): object {
  const row = (_: unknown, at: number): object => ({
    business: 'billing',
    service: `s${String(at).padStart(4, '0')}`,
    to: A,
    senders: CLIENT,
  });
  return { name: `services-${rows}`, key: ['business', 'service'], rows: Array.from({ length: rows }, row) };
}

/** Its messages ask for each row in turn. */
export function lookupIn(rows: number): Work {
  const keys = [{ xpath: '/order/head/business' }, { xpath: '/order/head/servicename' }];
  const service = `s${'#'.repeat(Math.log10(rows)).padStart(4, '0')}`;
  return {
    address: `BENCH.TABLE-${rows}`,
    steps: [{ lookup: { table: `services-${rows}`, keys } }],
    lanes: [unchanged(order('billing', service), A)],
  };
}

export const LOOP: Work = {
  address: 'BENCH.LOOP',
  steps: [{ jsonata: '($again := function() { $again() }; $again())' }, { to: B }],
  lanes: [],
};

export function stamped(template: string, number: number): string {
  return template.replace(/#+/g, ({ length }) => String(number).padStart(length, '0').slice(-length));
}
