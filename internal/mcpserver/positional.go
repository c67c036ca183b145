package mcpserver

import (
	"regexp"
	"strings"

	"github.com/org/mcp-skills-server/internal/skill"
)

const (
	dollarNumber = `\$\d+`
	// What marks $N as an amount of money, after it and before it.
	priceAfter = `(?i)^(?:\w|[.,]\d|\+|\s?[-–]\s?\d|[-–]\$\d\d|\s(?:to|or|and|[-–])\s\$(?:\d\d|\d[.,]\d)|` +
		`\s?/\s?(?:\d|(?:mo|month|yr|year|day|week|h|hr|hour|min|user|seat|unit|call|request|[kmgt]b?)\b)|` +
		`\s(?:per|each|apiece|off|an? (?:month|year|day|week|hour)|[mb]illion|thousand|usd|cad|aud|dollars?|fee|tip|bill|coupon|credit|discount|monthly|or (?:less|more))\b)`
	priceBefore = `(?i)(?:\b(?:costs?|costing|prices?|priced|fees?|pays?|paid|charges?|spends?|spent|budget|worth|owes?)\b` +
		`(?:[\s:*]+(?:is|are|was|at|from|about|around|only|just|under|over|up to|you|us|me|them|\w+ than))*[\s:*]*|` +
		`\b(?:(?:fee|budget|charge|minimum|maximum) of|(?:less|more|cheaper) than|(?:for|is|are) (?:only|just)) |\b(?:US|CA|AU)|[~≈])$`
	// Inline code in which $N is a shell's, a query's or a regular expression's own.
	scriptBefore = `(?:^|[^\w-])\w+="?$|\s(?:[=<>]|LIKE|VALUES) \(?$|\b(?:echo|dirname|basename|print|printf|replace|sed|awk)\b|\{[^}]*$`
	aboutScript  = `(?i)\b(?:scripts?|shell|bash|awk|sed|regex|capture|positional|sql)\b`
)

// positionalPlaceholders returns the offsets at which $0 to $9 stand for a prompt's argument, and not for money or
// for a parameter of a script. takesArguments says that the frontmatter announces some.
func positionalPlaceholders(body string, code []skill.Code, takesArguments bool) map[int]bool {
	const context = 100
	matches := regexp.MustCompile(dollarNumber).FindAllStringIndex(body, -1)
	if matches == nil {
		return nil
	}
	isPriceAfter, isPriceBefore := regexp.MustCompile(priceAfter).MatchString, regexp.MustCompile(priceBefore).MatchString
	isScriptBefore, isAboutScript := regexp.MustCompile(scriptBefore).MatchString, regexp.MustCompile(aboutScript).MatchString
	found, hasPrices := map[int]bool{}, false
	var doubtful []int
	for _, match := range matches {
		at := match[0]
		before, after := body[max(0, at-context):at], body[at+len("$0"):min(len(body), at+context)]
		before = before[strings.LastIndexByte(before, '\n')+1:]
		i, inCode := skill.CodeAt(code, at)
		switch {
		case strings.HasSuffix(before, `\`) || strings.HasSuffix(before, "$") || inCode && !code[i].Inline:
		case isPriceAfter(after) || isPriceBefore(before):
			hasPrices = true
		case inCode:
			inside := before[max(0, len(before)-(at-code[i].Start)):]
			alone := code[i].End-code[i].Start == len("$0")
			if !isScriptBefore(inside) && (!alone || !isAboutScript(before)) {
				found[at] = true
			}
		default:
			doubtful = append(doubtful, at)
			takesArguments = takesArguments || body[at+1] == '0' && !strings.HasPrefix(before, "|")
		}
	}
	// Among prices, a bare $5 is one more, unless the skill is seen to take arguments.
	for _, at := range doubtful {
		found[at] = takesArguments || !hasPrices
	}
	return found
}

const quotedOrBare = `"([^"]*)"(?:\s|$)|'([^']*)'(?:\s|$)|(\S+)`

// splitWords splits what a user typed at spaces. Quotes keep words together.
func splitWords(text string) []string {
	var words []string
	for _, match := range regexp.MustCompile(quotedOrBare).FindAllStringSubmatch(text, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	return words
}
