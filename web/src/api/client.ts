// Every request to the server goes through here.

const TOKEN = "podium-token";

export class ApiError extends Error {
  /** `status` is 0 if the server could not be reached. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** The token lasts as long as the tab. It is never a cookie, so no other page can have it sent. */
export const token = {
  get: () => sessionStorage.getItem(TOKEN),
  set: (value: string) => sessionStorage.setItem(TOKEN, value),
};

/** The link that `podium serve` prints ends in `#token=…`. The tab's history must not keep that. */
export function takeTokenFromLink(): boolean {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return false;
  token.set(given);
  history.replaceState(null, "", location.pathname + location.search);
  return true;
}

/** A route's path, with each value encoded as one segment. */
export function route(parts: TemplateStringsArray, ...values: string[]): string {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

async function refusal(response: Response): Promise<ApiError> {
  const body = await response.json().catch(() => null);
  return new ApiError(response.status, body?.message ?? `the server answered ${response.status}`);
}

/** A GET, or with a body a POST. Paths are relative, so a proxy may put a prefix before them. */
export async function send(path: string, body?: unknown, signal?: AbortSignal): Promise<Response> {
  const secret = token.get();
  const response = await fetch(`.${path}`, {
    method: body === undefined ? "GET" : "POST",
    headers: {
      "Content-Type": "application/json",
      ...(secret === null ? {} : { Authorization: `Bearer ${secret}` }),
    },
    body: JSON.stringify(body),
    signal,
  }).catch(() => {
    throw new ApiError(0, "cannot reach the server; is `podium serve` still running?");
  });
  if (!response.ok) throw await refusal(response);
  return response;
}

/** These members hold people's data or 64-bit ids, whose digits a double may lose. */
const EXACT = new Set(["values", "samples", "features", "inputs", "snapshot_id"]);

function parse(text: string): unknown {
  const sources = new WeakMap<object, Map<string, string>>();
  const restore = (holder: Record<string, unknown>, key: string): unknown => {
    const source = sources.get(holder)?.get(key);
    if (source !== undefined) return JSON.rawJSON?.(source) ?? holder[key];
    const value = holder[key] as Record<string, unknown> | null;
    if (typeof value !== "object" || value === null) return value;
    for (const member of Object.keys(value)) value[member] = restore(value, member);
    return value;
  };
  return JSON.parse(text, function (key, value, context?: { source?: string }) {
    if (typeof value === "number" && context?.source && context.source !== String(value)) {
      sources.set(this, (sources.get(this) ?? new Map()).set(key, context.source));
    }
    return EXACT.has(key) ? restore(this, key) : value;
  });
}

export async function call<T>(path: string, body?: unknown, signal?: AbortSignal): Promise<T> {
  return parse(await (await send(path, body, signal)).text()) as T;
}

export function asApiError(thrown: unknown): ApiError {
  return thrown instanceof ApiError ? thrown : new ApiError(0, String(thrown));
}
