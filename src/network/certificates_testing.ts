import assert from "node:assert/strict";
import { join } from "node:path";

/** Java cannot read a PKCS #12 file without a password. */
export const STORE_PASSWORD = "only-for-tests";

const NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"];

function runOpenssl(...args: string[]): void {
  const { success, stderr } = new Deno.Command("openssl", { args }).outputSync();
  assert.ok(success, new TextDecoder().decode(stderr));
}

/** Creates a certificate authority in `directory`. `ca` is the path of its certificate. */
export function createAuthority(directory: string, name = "authority") {
  const [ca, caKey] = ["crt", "key"].map((extension) => join(directory, `${name}.${extension}`));
  const request = ["req", "-x509", "-days", "2", ...NEW_KEY];
  runOpenssl(...request, "-subj", `/CN=${name}`, "-out", ca, "-keyout", caKey);

  /** Returns the paths of the PEM files, of their concatenation `bundle`, and of a PKCS #12 `store`. */
  function issueCertificate(subject: string, names = "DNS:localhost,IP:127.0.0.1") {
    const [cert, key, bundle, store] = ["crt", "key", "pem", "p12"]
      .map((extension) => join(directory, `${subject}.${extension}`));
    runOpenssl(
      ...[...request, "-subj", `/CN=${subject}`, "-out", cert, "-keyout", key],
      ...["-CA", ca, "-CAkey", caKey],
      ...["-addext", `subjectAltName=${names}`, "-addext", "basicConstraints=CA:FALSE"],
    );
    Deno.writeTextFileSync(bundle, Deno.readTextFileSync(key) + Deno.readTextFileSync(cert));
    runOpenssl(
      "pkcs12",
      "-export",
      "-in",
      bundle,
      "-out",
      store,
      "-passout",
      `pass:${STORE_PASSWORD}`,
    );
    return { cert, key, bundle, store };
  }

  return { ca, issueCertificate };
}
