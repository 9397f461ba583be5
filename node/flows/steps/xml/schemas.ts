import { fileOf, parseFile } from './document.ts';
import { type Files, guarded, NO_FILES, urlOf } from './guard.ts';
import { library, type Pointer } from './library.ts';

const newParser = library.func('void *xmlSchemaNewDocParserCtxt(void *)');
const parseSchema = library.func('void *xmlSchemaParse(void *)');
const freeParser = library.func('void xmlSchemaFreeParserCtxt(void *)');
const newValidator = library.func('void *xmlSchemaNewValidCtxt(void *)');
const validate = library.func('int xmlSchemaValidateDoc(void *, void *)');
const parseDtd = library.func('void *xmlParseDTD(const char *, const char *)');
const newDtdValidator = library.func('void *xmlNewValidCtxt()');
const validateByDtd = library.func('int xmlValidateDtd(void *, void *, void *)');

/** Throws a refusal that names the places at fault. */
export type Validator = (document: Pointer) => void;

export function xsdValidator(files: Files, name: string): Validator {
  const parser: Pointer = newParser(parseFile(files, name));
  try {
    const validator = newValidator(guarded(`${name} is not a valid schema`, files, () => parseSchema(parser)));
    const failure = `The body does not match ${name}`;
    return (document) => void guarded(failure, NO_FILES, () => validate(validator, document) === 0);
  } finally {
    freeParser(parser);
  }
}

/** The message's own DOCTYPE has no say. */
export function dtdValidator(files: Files, name: string): Validator {
  fileOf(files, name);
  const dtd = guarded(`${name} is not a valid DTD`, files, () => parseDtd(null, urlOf(name)));
  const validator: Pointer = newDtdValidator();
  const failure = `The body does not match ${name}`;
  return (document) => void guarded(failure, NO_FILES, () => validateByDtd(validator, document, dtd) === 1);
}
