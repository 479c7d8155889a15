// Reads every list through the official TypeScript client, which checks each. The argument is the launch line, as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [command, ...args] = JSON.parse(process.argv[2]);
const extensions = { "io.modelcontextprotocol/ui": {} };
const client = new Client({ name: "test", version: "1" }, { capabilities: { extensions } });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
try {
  const lists = [client.listTools(), client.listPrompts(), client.listResources(), client.listResourceTemplates()];
  console.log(JSON.stringify(Object.assign(...(await Promise.all(lists)))));
} finally {
  await client.close();
}
