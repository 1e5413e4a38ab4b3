import assert from "node:assert/strict";
import { RedactedLog } from "./log_file.ts";

Deno.test("the components of a secret are hidden, and short ones only if they are a password", () => {
  const cases = [
    ["jwt,sign-method=HS256,priv-key=/tmp/key", "jwt: open /tmp/key", "jwt: open [hidden]"],
    ["ab cd", 'For input string: "abcd"', 'For input string: "[hidden]"'],
    ["ab cd", "ab or cd", "ab or cd"],
    ['Module required username="me" password="p w1";', "me: p w1", "me: [hidden]"],
    ["x,Hunter2\\a", '{"value":"hunter2\\\\a"}', '{"value":"[hidden]"}'],
  ];
  for (const [secret, line, expected] of cases) {
    assert.equal(new RedactedLog("unused", [secret]).redact(line), expected);
  }
});
