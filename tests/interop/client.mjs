// Calls tools through the official TypeScript client. Arguments: the launch line and the calls, each as JSON.
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";

const [[command, ...args], calls] = process.argv.slice(2).map((text) => JSON.parse(text));
const client = new Client({ name: "test", version: "1" });
await client.connect(new StdioClientTransport({ command, args, env: process.env }));
const { tools } = await client.listTools();
const results = [];
for (const [name, given] of Object.entries(calls)) {
  results.push(await client.callTool({ name, arguments: given }));
}
const { prompts } = await client.listPrompts();
await client.close();
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), results, prompts }));
