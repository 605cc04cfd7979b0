/**
 * A JWT's claims, unverified. Any other text has none.
 * @param {string | undefined} token
 * @returns {{ sub?: string, exp?: number, device?: string }}
 */
export function claimsOf(token = "") {
  try {
    const claims = atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/"));
    return { ...JSON.parse(new TextDecoder().decode(Uint8Array.from(claims, (byte) => byte.charCodeAt(0)))) };
  } catch {
    return {};
  }
}

/**
 * A JWT's `sub`, unverified, or undefined for any other text.
 * @param {string} token
 * @returns {string | undefined}
 */
export function tokenUser(token) {
  return claimsOf(token).sub;
}
