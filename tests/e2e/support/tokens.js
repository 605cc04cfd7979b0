import { constants, createHmac, createPrivateKey, createPublicKey, generateKeyPairSync, sign } from "node:crypto";

export const apiKey = "test-api-key-0123456789abcdef";
export const jwtSecret = "test-jwt-secret-0123456789abcdef-0123456789";
export const keyFlags = ["--api-key", apiKey, "--jwt-secret", jwtSecret];

export function bearer(credential) {
  return { Authorization: `Bearer ${credential}` };
}

export function secondsFromNow(seconds) {
  return Math.floor(Date.now() / 1000) + seconds;
}

/** A JWT that lasts an hour unless `claims` says otherwise. `key` is a secret, or a private key. */
export function makeToken(claims, { key = jwtSecret, alg = "HS256", kid } = {}) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString("base64url");
  const signed = `${encode({ alg, typ: "JWT", kid })}.${encode({ exp: secondsFromNow(3600), ...claims })}`;
  const hash = alg === "EdDSA" ? null : `sha${alg.match(/384|512/) ?? 256}`;
  const pss = alg.startsWith("PS") && { padding: constants.RSA_PKCS1_PSS_PADDING, saltLength: Number(alg.slice(2)) / 8 };
  const signature =
    typeof key === "string"
      ? createHmac(hash, key).update(signed).digest()
      : sign(hash, Buffer.from(signed), { key, dsaEncoding: "ieee-p1363", ...pss });
  return `${signed}.${signature.toString("base64url")}`;
}

/** The query with which a user connects by a new token. */
export function signedIn(user, claims = {}) {
  return { user, token: makeToken({ sub: user, ...claims }) };
}

/** A new key for an RSA, ECDSA or EdDSA algorithm: what `makeToken` needs, and the public half as `pem` and `jwk`. */
export function makeSigner(alg, kid) {
  const namedCurve = { ES256: "P-256", ES384: "P-384", ES512: "P-521" }[alg];
  const type = namedCurve ? "ec" : alg === "EdDSA" ? "ed25519" : "rsa";
  // As text, since Node can deadlock if it collects garbage while it exports a key object that it has just generated.
  const { privateKey, publicKey } = generateKeyPairSync(type, {
    modulusLength: 2048,
    namedCurve,
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
    publicKeyEncoding: { type: "spki", format: "pem" },
  });
  const jwk = { ...createPublicKey(publicKey).export({ format: "jwk" }), kid, alg, use: "sig" };
  return { key: createPrivateKey(privateKey), alg, kid, jwk, pem: publicKey };
}
