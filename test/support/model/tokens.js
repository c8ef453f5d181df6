// Each text in a story is a unique token, whose prefix states its author or its audience.

/** Text that the user wrote by hand. */
export const USER_TOKEN = /USER\d+_/g;
/** Text of one profile (`PRIVATE_debug1_`), or of the user alone (`PRIVATE_me1_`). */
export const PRIVATE_TOKEN = /PRIVATE_[a-z]+\d+_/g;
/** Text that a deploy compiles from a source. */
export const SOURCE_TOKEN = /(PRIVATE_[a-z]+|shared)\d+_/g;

/** Returns the token prefix for content of `profile` in the source of `owner`: `team`, `local` or `user`. */
export function getTokenPrefix(owner, profile) {
  if (owner !== 'team') return 'PRIVATE_me';
  return profile === 'base' ? 'shared' : `PRIVATE_${profile}`;
}

/** Returns the matches of `pattern` in `texts`, which is an array or an object of strings. */
export function findTokens(texts, pattern) {
  return new Set(Object.values(texts).join().match(pattern));
}
