import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';

export type ReplyBlock = { text: string } | { thinking: string } | { tool: string; input: unknown };

export interface ModelRequest {
  model?: string;
  system?: unknown;
  messages?: unknown;
  tools?: { name: string }[];
}

export interface Stub {
  url: string;
  /** Environment variables that direct the client to the stub, with a dummy API key. */
  env: Record<string, string>;
  requests: ModelRequest[];
  close: () => void;
}

/** Starts a stub Messages API on loopback. It replies with each of `turns` in order, and then with "ok". */
export async function startStub(turns: ReplyBlock[][] = []): Promise<Stub> {
  const requests: ModelRequest[] = [];
  const pendingTurns = [...turns];
  const server = createServer(async (request, response) => {
    try {
      const body = Buffer.concat(await request.toArray()).toString();
      if (request.method !== 'POST' || !/\/v1\/messages(\?|$)/.test(request.url ?? '')) {
        response.writeHead(404).end('{}');
        return;
      }
      const modelRequest: ModelRequest = JSON.parse(body);
      requests.push(modelRequest);
      // Auxiliary requests, such as title generation, have no tools.
      const turn = modelRequest.tools?.length ? pendingTurns.shift() : undefined;
      streamReply(response, `${requests.length}`, modelRequest.model, turn ?? [{ text: 'ok' }]);
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return {
    url,
    env: {
      ANTHROPIC_API_KEY: 'stub',
      ANTHROPIC_BASE_URL: url,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    },
    requests,
    close: () => server.close().closeAllConnections(),
  };
}

function streamReply(response: ServerResponse, id: string, model: string | undefined, blocks: ReplyBlock[]): void {
  const sendEvent = (type: string, data: object): boolean =>
    response.write(`event: ${type}\ndata: ${JSON.stringify({ type, ...data })}\n\n`);
  const usage = { input_tokens: 1, output_tokens: 1 };
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  sendEvent('message_start', {
    message: { id: `msg_${id}`, type: 'message', role: 'assistant', model, content: [], usage },
  });
  blocks.forEach((block, index) => {
    const [start, ...deltas] = buildBlockEvents(block, `toolu_${id}_${index}`);
    sendEvent('content_block_start', { index, content_block: start });
    for (const delta of deltas) sendEvent('content_block_delta', { index, delta });
    sendEvent('content_block_stop', { index });
  });
  const stop_reason = blocks.some((block) => 'tool' in block) ? 'tool_use' : 'end_turn';
  sendEvent('message_delta', { delta: { stop_reason }, usage });
  sendEvent('message_stop', {});
  response.end();
}

function buildBlockEvents(block: ReplyBlock, id: string): object[] {
  if ('text' in block)
    return [
      { type: 'text', text: '' },
      { type: 'text_delta', text: block.text },
    ];
  if ('thinking' in block) {
    return [
      { type: 'thinking', thinking: '' },
      { type: 'thinking_delta', thinking: block.thinking },
      { type: 'signature_delta', signature: 'stub' },
    ];
  }
  return [
    { type: 'tool_use', id, name: block.tool, input: {} },
    { type: 'input_json_delta', partial_json: JSON.stringify(block.input) },
  ];
}
