import type { MarketplaceListing } from '../../includes/marketplace.ts';
import { MAX_EXCERPT_LENGTH, SourceError } from '../../source/problems.ts';
import { UsageError } from '../../util/errors.ts';

/** The argument of `add` is a marketplace with at least one plugin, and selects none. */
export class UnselectedMarketplaceError extends UsageError {
  readonly specifier: string;
  readonly plugins: MarketplaceListing[];

  constructor(message: string, hints: string[], specifier: string, plugins: MarketplaceListing[]) {
    super(message, hints);
    this.specifier = specifier;
    this.plugins = plugins;
  }
}

/** Calls `load`, and reports an error on the line `specifier`, which is not written yet, as an error in the argument. */
export function attributeErrorsToArgument<T>(specifier: string, load: () => T): T {
  try {
    return load();
  } catch (error) {
    const problems = error instanceof SourceError ? error.problems : [];
    const problem = problems.find(
      ({ severity, excerpt }) => severity === 'error' && excerpt === specifier.slice(0, MAX_EXCERPT_LENGTH),
    );
    if (!problem) throw error;
    const { message, hint, selectablePlugins = [] } = problem;
    if (selectablePlugins.length === 0) throw new UsageError(message, hint.split('\n'));
    throw new UnselectedMarketplaceError(message, hint.split('\n'), specifier, selectablePlugins);
  }
}
