-- Each place where some text occurs, in any letter case and across line ends, with its page and the box of its words.
WITH wanted AS (
    -- Hyphens after letters are dropped from both sides, so that a word which is broken at a line end is found.
    SELECT regexp_replace(typed, '(\pL)-', '\1', 'g') AS phrase, replace(replace(typed, '-', ''), ' ', '') AS letters,
           2 * len(regexp_split_to_array(typed, '[ -]')) AS reach
    FROM (SELECT coalesce(nullif(lower(trim(regexp_replace($text::VARCHAR, '\s+', ' ', 'g'))), ''),
                          error('say what to look for with --param text=...')) AS typed)
), likely AS (
    SELECT uri, page, word_texts, word_boxes, word_lines, line_regions, phrase, reach,
           list_transform(word_texts, lambda word, w: regexp_replace(
               regexp_replace(lower(word) || ' ', '(\pL)- $', CASE WHEN word_lines[w] < word_lines[w + 1] THEN '\1' ELSE '\0' END),
               '(\pL)-', '\1', 'g')) AS pieces
    FROM stored.shown, wanted
    WHERE contains(replace(replace(lower(array_to_string(region_texts, '')), '-', ''), ' ', ''), letters)
      AND collection = coalesce($collection::VARCHAR, collection)
), starts AS (
    SELECT *, unnest(list_filter(range(1, len(pieces) + 1), lambda w:
               instr(array_to_string(pieces[w : w + reach], ''), phrase) BETWEEN 1 AND len(pieces[w]))) AS first_word
    FROM likely
), hits AS (
    SELECT *, list_filter(range(first_word, first_word + reach + 1), lambda w:
               contains(array_to_string(pieces[first_word : w], ''), phrase))[1] AS last_word
    FROM starts
), boxed AS (
    SELECT uri, page, first_word, line_regions[word_lines[first_word] + 1] AS region,
           word_boxes[first_word : last_word] AS boxes,
           array_to_string(word_texts[greatest(1, first_word - 5) : last_word + 5], ' ') AS context
    FROM hits
    WHERE region IS NOT DISTINCT FROM line_regions[word_lines[last_word] + 1]
)
SELECT uri, page, region,
       list_min([box.x0 FOR box IN boxes]) AS x0, list_min([box.y0 FOR box IN boxes]) AS y0,
       list_max([box.x1 FOR box IN boxes]) AS x1, list_max([box.y1 FOR box IN boxes]) AS y1, context
FROM boxed
ORDER BY uri, page, first_word
