import { autocomplete } from '@clack/prompts';
import type { MarketplaceListing } from '../../includes/marketplace.ts';
import { escapeControlCharacters } from '../../terminal/style.ts';
import { Refusal } from '../../util/errors.ts';
import { truncateToWidth } from '../sessions/columns.ts';

const MAX_LABEL_WIDTH = 72;
const MAX_VISIBLE_ROWS = 15;

/** Asks which of `plugins` to add, and returns its name. */
export async function promptForPlugin(plugins: MarketplaceListing[]): Promise<string> {
  const searchTexts = new Map(plugins.map(({ name, description }) => [name, `${name}  ${description}`]));
  const answer = await autocomplete<string>({
    message: 'Add which plugin? Type to search.',
    options: [...searchTexts].map(([name, text]) => ({
      value: name,
      label: truncateToWidth(escapeControlCharacters(text.replace(/[\t\n]/g, ' ')), MAX_LABEL_WIDTH),
    })),
    filter: (search, { value }) => !!searchTexts.get(value)?.toLowerCase().includes(search.toLowerCase()),
    maxItems: MAX_VISIBLE_ROWS,
  });
  if (typeof answer !== 'string') throw new Refusal('Nothing was changed.');
  return answer;
}
