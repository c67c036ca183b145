package git

import (
	"cmp"
	"net/url"
	"strings"
)

const bitbucketCloud = "bitbucket.org"

// namesAccount recognises the clone addresses of Bitbucket and Azure DevOps, which hold the name of an account or an
// organisation. Anywhere else, what stands before the "@" is as likely to be a token.
func namesAccount(address *url.URL) bool {
	host, user := strings.ToLower(address.Hostname()), address.User.Username()
	if strings.Contains(address.Path, "/_git/") {
		return strings.HasPrefix(strings.ToLower(address.Path), "/"+strings.ToLower(user)+"/") || host == strings.ToLower(user)+".visualstudio.com"
	}
	return host == bitbucketCloud || strings.Contains(address.Path, "/scm/")
}

// Username implements remote.Address. Bitbucket Cloud wants a different one for each kind of token.
func (a *Address) Username(token string) string {
	switch {
	case !strings.EqualFold(a.url.Hostname(), bitbucketCloud):
		return a.account
	case strings.HasPrefix(token, "ATAT"): // a user's API token
		return "x-bitbucket-api-token-auth"
	case strings.HasPrefix(token, "ATBB"): // an app password
		return cmp.Or(a.account, "x-token-auth")
	}
	return "x-token-auth"
}
