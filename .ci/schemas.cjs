// Run by .ci/schemas, with the published schemas' directory and the sources' as arguments.
const fs = require("node:fs");
const path = require("node:path");
const { Source, buildSchema, findBreakingChanges, parse, validate } = require("graphql");

const [published, sources] = process.argv.slice(2);
const read = (file) => new Source(fs.readFileSync(file, "utf8"), file);
const files = fs.readdirSync(sources, { recursive: true }).filter((file) => file.endsWith(".graphql")).sort();
const services = ["linear", "github"];
const serviceOf = (file) => services.find((service) => file.split(path.sep).includes(service));
const problems = files.filter((file) => !serviceOf(file)).map((file) => `${file}: is in no service's directory`);

for (const service of services) {
  // The published schemas are taken as they are, whatever graphql-js thinks of their deprecations.
  const full = buildSchema(read(path.join(published, `${service}.graphql`)), { assumeValid: true });
  let [schemas, operations] = [0, 0];
  for (const file of files.filter((file) => serviceOf(file) === service)) {
    const source = read(path.join(sources, file));
    if (path.basename(file) === "schema.graphql") {
      // A short schema agrees with the full one if a client could go from it to that one unharmed.
      const changes = findBreakingChanges(buildSchema(source), full);
      problems.push(...changes.map((change) => `${source.name}: in the published schema, ${change.description}`));
      schemas += 1;
    } else {
      const document = parse(source);
      problems.push(...validate(full, document).map(String));
      operations += document.definitions.filter((it) => it.kind === "OperationDefinition").length;
    }
  }
  if (schemas === 0 || operations === 0) problems.push(`${service}: found nothing to check in ${sources}`);
  console.log(`${service}: checked ${operations} operations and ${schemas} short schema(s)`);
}

problems.forEach((problem) => console.error(`\n${problem}`));
process.exit(problems.length > 0 ? 1 : 0);
