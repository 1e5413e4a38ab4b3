// The requests and watches of the `resilient` preset on npm:zookeeper, with its cheapest documented
// calls: callbacks, one listing in flight, and the session's default watcher for data watches. No
// workload changes a node's data, so those watches need no handler.
const { once } = require("node:events");
const ZooKeeper = require("zookeeper");

const { ZOK, ZOO_EPHEMERAL, ZOO_CHILD_EVENT, ZOO_LOG_LEVEL_ERROR } = ZooKeeper.constants;

function assertOk(code, error) {
  if (code !== ZOK) throw new Error(error);
}

function closeSession(session) {
  const closed = once(session, "close");
  session.close();
  return closed;
}

function registerNode(session, path, data, onStored) {
  session.a_create(path, data, ZOO_EPHEMERAL, assertOk);
  session.a_get(path, true, (code, error) => onStored(assertOk(code, error)));
}

function watchChildren(session, watchedPath, countDelivery, onListed) {
  const view = new Map();
  const onEvent = (type) => type === ZOO_CHILD_EVENT && list();
  const list = () => session.aw_get_children(watchedPath, onEvent, onListing);
  const onListing = (code, error, names) => {
    assertOk(code, error);
    for (const name of names) {
      if (view.has(name)) continue;
      view.set(name, undefined);
      session.a_get(`${watchedPath}/${name}`, true, (code, error, _stat, data) => {
        assertOk(code, error);
        view.set(name, JSON.parse(data));
        countDelivery();
      });
    }
    if (view.size > names.length) {
      const listed = new Set(names);
      for (const name of view.keys()) if (!listed.has(name) && view.delete(name)) countDelivery();
    }
    onListed();
  };
  list();
}

module.exports = (connect, timeout, countDelivery) => {
  async function openSession() {
    const session = new ZooKeeper({
      connect,
      timeout,
      debug_level: ZOO_LOG_LEVEL_ERROR,
      host_order_deterministic: false,
    });
    session.init({});
    await once(session, "connect");
    return session;
  }

  return {
    async createParents(paths) {
      const session = await openSession();
      for (const path of paths) await session.create(path, "", 0);
      await closeSession(session);
    },

    async start(_id, path, data, watchedPath) {
      const session = await openSession();
      await Promise.all([
        new Promise((onStored) => registerNode(session, path, data, onStored)),
        watchedPath &&
        new Promise((onListed) => watchChildren(session, watchedPath, countDelivery, onListed)),
      ]);
      return () => closeSession(session);
    },
  };
};
