package search

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/blevesearch/snowballstem"
	"github.com/blevesearch/snowballstem/arabic"
	"github.com/blevesearch/snowballstem/dutch"
	"github.com/blevesearch/snowballstem/french"
	"github.com/blevesearch/snowballstem/german"
	"github.com/blevesearch/snowballstem/italian"
	"github.com/blevesearch/snowballstem/portuguese"
	"github.com/blevesearch/snowballstem/russian"
	"github.com/blevesearch/snowballstem/spanish"
	"github.com/blevesearch/snowballstem/swedish"
	"github.com/kljensen/snowball/english"
)

// A language decides how a skill's words in the Latin alphabet are stemmed. Cyrillic and Arabic words need none.
type language uint8

const (
	langEnglish language = iota
	langGerman
	langDutch
	langSwedish
	langFrench
	langSpanish
	langItalian
	langPortuguese
	languageCount
)

// analyzer returns the language's Snowball stemmer, and its commonest function words, folded and between spaces.
func (l language) analyzer() (stem func(*snowballstem.Env) bool, functionWords string) {
	switch l {
	case langGerman:
		return german.Stem, " der die das den dem des ein eine einen einem einer und oder fur mit von zu zum zur im auf aus bei nach ist sind wird werden wenn wie nicht ich mein meine du sie wir bitte uber "
	case langDutch:
		return dutch.Stem, " de het een en van voor met op te aan bij naar uit wordt zijn als wanneer niet ik mijn je deze dit dat hoe "
	case langSwedish:
		return swedish.Stem, " och att en ett av som med pa till fran ar nar inte jag min du det den om hur eller "
	case langFrench:
		return french.Stem, " le la les un une des du de et ou pour avec dans sur par au aux est sont quand que qui pas je mon ma mes ce cette en l d "
	case langSpanish:
		return spanish.Stem, " el la los las un una de del y para con en por al es cuando que como mi mis se su sus este esta "
	case langItalian:
		return italian.Stem, " il lo la gli le un una di del della dei delle degli e per con su da al alla nel nella che quando non mio come l "
	case langPortuguese:
		return portuguese.Stem, " o os um uma de da dos das e ou para com em na nos nas por ao quando que como nao meu minha "
	default:
		return nil, ""
	}
}

func (l language) isFunctionWord(spelling string) bool {
	_, list := l.analyzer()
	return len(spelling) < 8 && strings.Contains(list, " "+spelling+" ")
}

// joinsWords reports whether the language writes compounds as one word.
func (l language) joinsWords() bool { return l == langGerman || l == langDutch || l == langSwedish }

// languageOf picks the language whose function words a text has most of, in its first words.
func languageOf(texts ...string) (best language) {
	const enough = 80
	var votes [languageCount]int
	seen := 0
	for _, text := range texts {
		for word := range words(text) {
			if seen++; seen > enough || votes[langEnglish] > slices.Max(votes[1:])+3 {
				break
			}
			// A lone letter or an acronym is as likely a variable or a product.
			if len(word) < 2 || len(word) > 8 || isUpper(word[1]) {
				continue
			}
			spelling := fold(word)
			if english.IsStopWord(spelling) {
				votes[langEnglish]++
			}
			for l := langEnglish + 1; l < languageCount; l++ {
				if l.isFunctionWord(spelling) {
					votes[l]++
				}
			}
		}
	}
	for l := range languageCount {
		if votes[l] > votes[best] {
			best = l
		}
	}
	return best
}

// isStopWord covers English, whose words turn up in every language's skills, and the scripts that name their language.
func isStopWord(spelling string) bool {
	const others = " и в во не что на я с со как а то все так но к у же вы за бы по мне от меня о об из или для при это этот если когда мой нужно надо " +
		"في من على إلى عن مع أو هذا هذه التي الذي عند أن ما هل كيف "
	if isASCII(spelling) {
		return english.IsStopWord(spelling)
	}
	return strings.Contains(others, " "+spelling+" ")
}

// term returns what the index holds for a spelling. That of a language other than English is marked with it, so that two
// languages' stems never meet by accident.
func (l language) term(spelling string) string {
	stem, _ := l.analyzer()
	mark := string(rune(l))
	switch first, _ := utf8.DecodeRuneInString(spelling); {
	case unicode.Is(unicode.Cyrillic, first):
		return stemRussian(spelling)
	case unicode.Is(unicode.Arabic, first):
		stem, mark = arabic.Stem, ""
	case l == langEnglish:
		return stemEnglish(spelling)
	}
	env := snowballstem.NewEnv(spelling)
	stem(env)
	return mark + env.Current()
}

// stemRussian also cuts a long stem short. Snowball keeps a verb apart from its noun, and requests use the one
// ("проверь") where descriptions use the other ("проверка").
func stemRussian(spelling string) string {
	const letters = 6
	env := snowballstem.NewEnv(spelling)
	russian.Stem(env)
	stem := []rune(env.Current())
	return string(stem[:min(len(stem), letters)])
}

func stemEnglish(spelling string) string {
	for i := range len(spelling) {
		if !isLetter(spelling[i]) {
			return spelling
		}
	}
	// The stemmer keeps the s of a word without vowels, such as "pdfs".
	if singular, ok := strings.CutSuffix(spelling, "s"); ok && len(singular) >= 3 && !strings.ContainsAny(singular, "aeiouy") && !strings.HasSuffix(singular, "s") {
		return singular
	}
	return english.Stem(spelling, true)
}
