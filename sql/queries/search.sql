-- Each place where some text occurs, in any letter case and across line ends, with its page and the box of its words.
WITH wanted AS (
    SELECT phrase, len(string_split(phrase, ' ')) - 1 AS more_words
    FROM (SELECT coalesce(nullif(lower(trim(regexp_replace($text::VARCHAR, '\s+', ' ', 'g'))), ''),
                          error('say what to look for with --param text=...')) AS phrase)
), hits AS (
    -- A phrase of n words touches n words of the page, even where it starts or ends inside one.
    SELECT uri, page, word_texts, word_boxes, word_lines, line_regions, more_words,
           unnest(list_filter(range(1, word_count + 1 - more_words), lambda w:
               contains(lower(array_to_string(word_texts[w : w + more_words], ' ')), phrase))) AS w
    FROM stored.shown, wanted
    WHERE contains(lower(array_to_string(word_texts, ' ')), phrase)
      AND collection = coalesce($collection::VARCHAR, collection)
), boxed AS (
    SELECT uri, page, w, line_regions[word_lines[w] + 1] AS region, word_boxes[w : w + more_words] AS boxes,
           array_to_string(word_texts[greatest(1, w - 5) : w + more_words + 5], ' ') AS context
    FROM hits
    WHERE region IS NOT DISTINCT FROM line_regions[word_lines[w + more_words] + 1]
)
SELECT uri, page, region,
       list_min([box.x0 FOR box IN boxes]) AS x0, list_min([box.y0 FOR box IN boxes]) AS y0,
       list_max([box.x1 FOR box IN boxes]) AS x1, list_max([box.y1 FOR box IN boxes]) AS y1, context
FROM boxed
ORDER BY uri, page, w
