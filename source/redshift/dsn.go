package redshift

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// No message quotes a DSN, as the password cannot always be found in a malformed one.
var (
	errInvalidDSN = errors.New("the DSN is not valid: write postgres://user:password@host:5439/database, with special characters percent-encoded")
	errIAMDSN     = errors.New("a jdbc:redshift:iam URL needs AWS's own driver: use the Data API for an IAM login")
)

// Open reads the warehouse at a DSN: a postgres:// or jdbc:redshift:// URL, or key=value pairs.
func Open(dsn string, options Options) (*Source, error) {
	dsn = strings.TrimSpace(dsn)
	if strings.HasPrefix(strings.ToLower(dsn), "jdbc:redshift:iam:") {
		return nil, errIAMDSN
	}
	dsn, err := asPostgres(dsn)
	if err != nil {
		return nil, err
	}
	config, err := pgx.ParseConfig(dsn)
	if err != nil || isMisparsed(config) {
		return nil, errInvalidDSN
	}
	return FromConfig(config, options), nil
}

var (
	otherScheme = regexp.MustCompile(`(?i)^(jdbc:redshift|jdbc:postgresql|redshift(?:\+\w+)?)://([^;?]*)(.?)(.*)$`)
	hasPort     = regexp.MustCompile(`:\d+(/|$)`)
	// jdbcNames gives our name for each property of a JDBC URL that matters here. The rest tune the Java driver.
	jdbcNames = map[string]string{"user": "user", "uid": "user", "password": "password", "pwd": "password", "sslmode": "sslmode", "sslrootcert": "sslrootcert"}
)

// asPostgres rewrites the URLs that the AWS console and SQL clients show. It leaves any other DSN as it is.
func asPostgres(dsn string) (string, error) {
	match := otherScheme.FindStringSubmatch(dsn)
	if match == nil {
		return dsn, nil
	}
	scheme, address, mark, properties := strings.ToLower(match[1]), match[2], match[3], match[4]
	if scheme != "jdbc:postgresql" && !hasPort.MatchString(address) {
		host, database, _ := strings.Cut(address, "/")
		address = host + ":5439/" + database
	}
	// After a semicolon, properties stand as they are. After a question mark they are percent-encoded.
	isEncoded := mark == "?"
	settings := url.Values{}
	for property := range strings.FieldsFuncSeq(properties, func(r rune) bool { return r == ';' || r == '&' && isEncoded }) {
		name, value, _ := strings.Cut(property, "=")
		name = strings.ToLower(strings.TrimSpace(name))
		if isEncoded {
			decoded, err := url.PathUnescape(value)
			if err != nil {
				return "", errInvalidDSN
			}
			value = decoded
		}
		if ours, matters := jdbcNames[name]; matters {
			settings.Set(ours, value)
		}
		if name == "ssl" && strings.EqualFold(value, "true") && !settings.Has("sslmode") {
			settings.Set("sslmode", "require")
		}
	}
	return "postgres://" + address + "?" + strings.ReplaceAll(settings.Encode(), "+", "%20"), nil
}

var (
	plainSetting = regexp.MustCompile(`^[\w.]+$`)
	// These are marks of a DSN's other parts, and a server's errors quote the names that it was given.
	swallowedPart = regexp.MustCompile(`(?i)[@;=]|:.*/`)
	// A user's name may be an address, or start with IAM: or IAMR:.
	swallowedPassword = regexp.MustCompile(`(?i)password|pwd=|[;&]`)
)

// isMisparsed reports whether part of the DSN, which may be the password, ended up in the host or in a setting.
func isMisparsed(config *pgx.ConnConfig) bool {
	for name := range config.RuntimeParams {
		isPassword := strings.Contains(strings.ToLower(name), "pass") || strings.EqualFold(name, "pwd")
		if !plainSetting.MatchString(name) || isPassword {
			return true
		}
	}
	return swallowedPart.MatchString(config.Host)
}

// mayHoldPassword reports whether a name looks as if it took in another part of the DSN. It may also just be an odd name.
func mayHoldPassword(config *pgx.ConnConfig) bool {
	for name, value := range config.RuntimeParams {
		if strings.Contains(value, "@") && name != "application_name" {
			return true
		}
	}
	return swallowedPart.MatchString(config.Database) || swallowedPassword.MatchString(config.User)
}

// secretError is an error whose message has had the password taken out.
type secretError struct {
	error
	message string
}

func (e secretError) Error() string { return e.message }
func (e secretError) Unwrap() error { return e.error }

// shortestPassword is below what Redshift accepts. Hiding a shorter text would garble the message.
const shortestPassword = 4

// withoutSecrets hides the password in a failure to connect, which quotes the user, the database and the host.
func withoutSecrets(err error, config *pgx.ConnConfig) error {
	_, isConnectError := errors.AsType[*pgconn.ConnectError](err)
	if isConnectError && mayHoldPassword(config) {
		return secretError{err, "could not connect, and the reason is not shown, as a name in the DSN may hold the password. Perhaps " + errInvalidDSN.Error()}
	}
	if !isConnectError || len(config.Password) < shortestPassword {
		return err
	}
	return secretError{err, strings.ReplaceAll(err.Error(), config.Password, "…")}
}
