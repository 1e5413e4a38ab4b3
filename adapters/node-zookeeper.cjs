// npm:zookeeper, with the layout of the resilient preset. The package leaves recovery to its user:
// this rereads and rewrites after each connect, and opens a new session after an expiry.
const process = require("node:process");
const { createInterface } = require("node:readline");
const ZooKeeper = require("zookeeper");

const { ZOK, ZNONODE, ZNODEEXISTS, ZOO_EPHEMERAL } = ZooKeeper.constants;
/** The package's default. */
const SESSION_TIMEOUT_MS = 20_000;
const REOPEN_MS = 100;

const send = (message) => console.log(JSON.stringify(message));
const getParentPath = (service, role) => `/service/${service}/${role}`;

class Client {
  /** By path: the desired payload of each node, and the callback for when it is stored. */
  #nodes = new Map();
  /** By service: the revision of each address, once it has been read. */
  #views = new Map();
  #latestWatches = new Map();
  #connected = false;
  #stopped = false;
  #session;
  #providerPath;

  constructor({ client, address, servers }, timeout) {
    Object.assign(this, { client, address, connect: servers.join(), timeout });
    this.#openSession();
  }

  register({ service, address, revision, weight, metadata }) {
    this.#providerPath = `${getParentPath(service, "provider")}/${address}`;
    return this.#ensureNode(this.#providerPath, { address, revision, weight, metadata });
  }

  update(request) {
    return this.register(request);
  }

  async deregister() {
    this.#nodes.delete(this.#providerPath);
    if (!this.#connected) throw new Error("The client is not connected.");
    const code = await new Promise((done) => this.#session.a_delete_(this.#providerPath, -1, done));
    if (code !== ZOK) throw new Error(`Error ${code}.`);
  }

  subscribe({ service }) {
    this.#views.set(service, new Map());
    this.#ensureNode(`${getParentPath(service, "consumer")}/${this.address}`, {
      address: this.address,
    });
    if (this.#connected) this.#listProviders(service, true);
  }

  stop() {
    this.#stopped = true;
    this.#session.close();
  }

  #openSession() {
    if (this.#stopped) return;
    const { connect, timeout, client } = this;
    // No debug_level: the addon would log to standard output.
    const session = new ZooKeeper({ connect, timeout });
    this.#session = session;
    session.on("connecting", () => this.#connected = false);
    session.on("connect", () => {
      this.#connected = true;
      for (const path of this.#nodes.keys()) this.#writeNode(path);
      for (const service of this.#views.keys()) this.#listProviders(service, true);
    });
    session.on("close", () => {
      this.#connected = false;
      if (this.#stopped) return;
      send({ type: "session-lost", client });
      setTimeout(() => this.#openSession(), REOPEN_MS);
    });
    session.init({});
  }

  /** Wraps `callback` so that it is ignored after its session or connection has ended. */
  #whileConnected(callback) {
    const session = this.#session;
    return (...results) => this.#connected && session === this.#session && callback(...results);
  }

  #ensureNode(path, content) {
    return new Promise((resolve) => {
      this.#nodes.set(path, { payload: JSON.stringify(content), onStored: () => resolve(path) });
      if (this.#connected) this.#writeNode(path);
    });
  }

  #writeNode(path) {
    const [session, node] = [this.#session, this.#nodes.get(path)];
    if (!node) return;
    const retry = this.#whileConnected(() => this.#writeNode(path));
    const onExisting = this.#whileConnected((code, _error, stat) => {
      if (code === ZNONODE) retry();
      if (code !== ZOK) return;
      // An earlier session's node would be deleted when that session expires.
      if (!stat.createdInThisSession) return session.a_delete_(path, stat.version, retry);
      session.a_set(path, node.payload, -1, (code) => code === ZOK && node.onStored());
    });
    const onCreated = this.#whileConnected((code) => {
      if (code === ZOK) node.onStored();
      if (code === ZNODEEXISTS) session.a_exists(path, false, onExisting);
      if (code === ZNONODE) this.#createPath(path.slice(0, path.lastIndexOf("/")), retry);
    });
    session.a_create(path, node.payload, ZOO_EPHEMERAL, onCreated);
  }

  #createPath(path, onDone) {
    const onCreated = this.#whileConnected((code) => {
      if (code === ZOK || code === ZNODEEXISTS) onDone();
      if (code !== ZNONODE) return;
      this.#createPath(path.slice(0, path.lastIndexOf("/")), () => this.#createPath(path, onDone));
    });
    this.#session.a_create(path, "", 0, onCreated);
  }

  #listProviders(service, readAll) {
    const [parentPath, view] = [getParentPath(service, "provider"), this.#views.get(service)];
    const onListing = this.#whileConnected((code, _error, names) => {
      if (code === ZNONODE) {
        this.#createPath(parentPath, () => this.#listProviders(service, readAll));
      }
      if (code !== ZOK) return;
      const listed = new Set(names);
      for (const address of view.keys()) if (!listed.has(address)) view.delete(address);
      for (const address of names) {
        if (readAll || !view.has(address)) this.#readProvider(service, address);
      }
      this.#reportView(service);
    });
    this.#session.aw_get_children(
      parentPath,
      this.#createWatch(parentPath, () => this.#listProviders(service)),
      onListing,
    );
  }

  #readProvider(service, address) {
    const [path, view] = [
      `${getParentPath(service, "provider")}/${address}`,
      this.#views.get(service),
    ];
    view.set(address, view.get(address));
    const onData = this.#whileConnected((code, _error, _stat, data) => {
      if (code === ZOK) view.set(address, parseRevision(data));
      if (code === ZNONODE) view.delete(address);
      this.#reportView(service);
    });
    this.#session.aw_get(
      path,
      this.#createWatch(path, () => this.#readProvider(service, address)),
      onData,
    );
  }

  /** A reconnect sets watches that are still active, so only the latest on a path may fire. */
  #createWatch(path, onEvent) {
    const watch = this.#whileConnected((type) => {
      if (type > 0 && this.#latestWatches.get(path) === watch) onEvent();
    });
    this.#latestWatches.set(path, watch);
    return watch;
  }

  #reportView(service) {
    const instances = [...this.#views.get(service)]
      .flatMap(([address, revision]) => revision === undefined ? [] : { address, revision });
    send({ type: "view", client: this.client, service, instances });
  }
}

/** A foreign node may contain any data. */
function parseRevision(data) {
  return Number(/"revision":(\d+)/.exec(data)?.[1] ?? 0);
}

const clients = new Map();
let sessionTimeout;

createInterface({ input: process.stdin }).on("close", process.exit).on("line", async (line) => {
  const request = JSON.parse(line);
  const { type, id, client } = request;
  if (type === "hello") {
    sessionTimeout = Math.ceil(request.settings.sessionTimeout ?? SESSION_TIMEOUT_MS);
    // It waits up to two thirds of the timeout on an unresponsive server before it tries the next.
    const horizonMs = sessionTimeout * 5 / 3 + REOPEN_MS;
    return send({
      type,
      protocol: 1,
      name: "npm:zookeeper 7.4.2",
      horizonMs,
      tellsSessionLoss: true,
    });
  }
  try {
    if (type === "start") clients.set(client, new Client(request, sessionTimeout));
    send({ type: "ok", id, place: await clients.get(client)?.[type]?.(request) });
  } catch (error) {
    send({ type: "failed", id, reason: String(error) });
  }
});
