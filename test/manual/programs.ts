// The pages show statements. These put a program around them, and give the command that builds and runs it.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { JavaProgram, JMS_CLIENTS } from '../kit/java.ts';
import { ROOT } from '../kit/processes.ts';

const quoted = (words) => words.map((word) => `'${word}'`).join(' ');

/** A block that only sets a connection up is followed by a send over it. */
const sends = (text) => /\bsend\(/.test(text);

function javascript(text, write) {
  return `node ${write('example.mjs', text)}`;
}

function typescript(text, write) {
  const file = write(
    'example.mts',
    `import { readFileSync } from 'node:fs';
    ${text.includes('aos2/client') ? '' : "import { Client } from 'aos2/client';"}
    const password = process.env.PASSWORD ?? '';
    ${text}
    ${sends(text) ? '' : "await client.send('RZD.MSK.APP2', 'TypeScript'); await client.close();"}`,
  );
  const options = ['--strict', '--module', 'nodenext', '--types', 'node', '--typeRoots', `${ROOT}node_modules/@types`];
  return `${quoted([join(ROOT, 'node_modules/.bin/tsc'), ...options, file])}\nnode ${file.replace(/ts$/, 'js')}`;
}

async function java(text, write) {
  const isJms = text.includes('factory');
  const imports = isJms
    ? ['jakarta.jms.*', 'org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory']
    : ['aos2.client.*', 'java.nio.file.Path', 'java.time.Duration', 'java.util.List'];
  const opening = isJms && sends(text) ? 'var factory = new ActiveMQConnectionFactory(System.getenv("JMS_URL"));' : '';
  const send = isJms
    ? 'try (var jms = factory.createContext()) { jms.createProducer().send(jms.createQueue("RZD.MSK.APP2"), "Core"); }'
    : 'try (var client = Client.connect(options)) { client.send("RZD.MSK.APP2", Message.text("Java")); }';
  const file = write(
    'Snippet.java',
    `${imports.map((name) => `import ${name};`).join('\n')}
    class Snippet {
      public static void main(String[] parameters) throws Exception {
        String password = System.getenv("PASSWORD"), keyStorePassword = System.getenv("KEY_STORE_PASSWORD");
        ${opening} ${text} ${sends(text) ? '' : send}
      }
    }`,
  );
  const sources = isJms ? [JMS_CLIENTS] : ['clients/java/pom.xml', 'clients/java/src'];
  return quoted(['java', ...(await JavaProgram.build(...sources, file)).command('Snippet')]);
}

/** Takes the client in as the page says. All blocks share one build of it. */
function cpp(text, write, home) {
  const send = 'aos2::Client client(options); client.send("RZD.MSK.APP2", {"C++"}); client.close();';
  const source = write(
    'snippet.cpp',
    `#include <aos2/client.hpp>
    #include <iostream>
    using namespace std::chrono_literals;
    int main() {
      std::string password = std::getenv("PASSWORD");
      ${text.replace('#include <aos2/client.hpp>', '')}
      ${sends(text) ? '' : send}
    }`,
  );
  writeFileSync(
    join(home, 'CMakeLists.txt'),
    `cmake_minimum_required(VERSION 3.16)
    project(snippet LANGUAGES CXX)
    add_subdirectory(clients/cpp aos2)
    add_executable(snippet ${source})
    target_link_libraries(snippet aos2::client)`,
  );
  return '{ cmake -B build && cmake --build build; } >&2\nbuild/snippet';
}

export const PROGRAMS = { js: javascript, ts: typescript, java, cpp };

export function commandFor({ language }, text, home) {
  const folder = mkdtempSync(join(home, 'program-'));
  const write = (name, content) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  return PROGRAMS[language](text, write, home);
}
