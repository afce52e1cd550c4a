// The life of a stored key.

package ecsm

import (
	"context"
	"iter"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	ecsmv1 "ecsm/gen/ecsm/v1"
)

// A key has one purpose for life.
const (
	ForSigning = ecsmv1.KeyPurpose_KEY_PURPOSE_SIGN
	ForECDH    = ecsmv1.KeyPurpose_KEY_PURPOSE_ECDH
)

// What version 0 means: to PromoteKey the newest, and to the other calls the key as a whole.
const (
	Newest   = 0
	WholeKey = 0
)

// A ChangeOption adds to a change of a key. One that is about another call has no effect.
type ChangeOption func(*change)

type change struct {
	publish, promote bool
	id               string
	description      *string
	labels           map[string]string
	removedLabels    []string
}

func (c change) text() string {
	if c.description == nil {
		return ""
	}
	return *c.description
}

func changeOf(options []ChangeOption) (c change) {
	for _, option := range options {
		option(&c)
	}
	return c
}

// Published makes CreateKey or ImportKey serve the key's JWKS too.
func Published() ChangeOption { return func(c *change) { c.publish = true } }

// Promoted makes RotateKey promote the new version at once.
func Promoted() ChangeOption { return func(c *change) { c.promote = true } }

// Description gives CreateKey, ImportKey or UpdateKey the key's description.
func Description(text string) ChangeOption { return func(c *change) { c.description = &text } }

// Labels gives CreateKey, ImportKey or UpdateKey labels to set.
func Labels(labels map[string]string) ChangeOption { return func(c *change) { c.labels = labels } }

// WithoutLabels gives UpdateKey the names of labels to remove.
func WithoutLabels(names ...string) ChangeOption { return func(c *change) { c.removedLabels = names } }

// RequestID names a change, so that it is made once however often it is sent. Without it, each call
// gets a random id, which covers the client's own retries and which an uncertain failure quotes.
func RequestID(id string) ChangeOption { return func(c *change) { c.id = id } }

func keyOf(response interface{ GetKey() *ecsmv1.Key }, err error) (*ecsmv1.Key, error) {
	return response.GetKey(), err
}

// CreateKey generates a key on the server.
func (c *Client) CreateKey(ctx context.Context, name string, curve ecsmv1.Curve, purpose ecsmv1.KeyPurpose, options ...ChangeOption) (*ecsmv1.Key, error) {
	how := changeOf(options)
	return keyOf(c.keys.CreateKey(ctx, &ecsmv1.CreateKeyRequest{Name: name, Curve: curve, Purpose: purpose, Publish: how.publish, Description: how.text(), Labels: how.labels, RequestId: how.id}))
}

// ImportKey stores a Private key.
func (c *Client) ImportKey(ctx context.Context, name string, key Key, purpose ecsmv1.KeyPurpose, options ...ChangeOption) (*ecsmv1.Key, error) {
	if err := key.check(key.private != nil, "a private key"); err != nil {
		return nil, err
	}
	how := changeOf(options)
	return keyOf(c.keys.ImportKey(ctx, &ecsmv1.ImportKeyRequest{Name: name, PrivateKey: key.private, Purpose: purpose, Publish: how.publish, Description: how.text(), Labels: how.labels, RequestId: how.id}))
}

// GetKey returns a key's state and public halves.
func (c *Client) GetKey(ctx context.Context, name string) (*ecsmv1.Key, error) {
	return keyOf(c.keys.GetKey(ctx, &ecsmv1.GetKeyRequest{Name: name}))
}

// RotateKey adds a version and returns its number. It signs once it is promoted.
func (c *Client) RotateKey(ctx context.Context, name string, options ...ChangeOption) (uint32, error) {
	how := changeOf(options)
	response, err := c.keys.RotateKey(ctx, &ecsmv1.RotateKeyRequest{Name: name, Promote: how.promote, RequestId: how.id})
	return response.GetVersion(), err
}

// PromoteKey makes a version, or the Newest, the primary.
func (c *Client) PromoteKey(ctx context.Context, name string, version uint32, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.PromoteKey(ctx, &ecsmv1.PromoteKeyRequest{Name: name, Version: version, RequestId: changeOf(options).id}))
}

// DisableKey stops every use of a version, or of the WholeKey.
func (c *Client) DisableKey(ctx context.Context, name string, version uint32, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.DisableKey(ctx, &ecsmv1.DisableKeyRequest{Name: name, Version: version, RequestId: changeOf(options).id}))
}

// EnableKey undoes DisableKey.
func (c *Client) EnableKey(ctx context.Context, name string, version uint32, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.EnableKey(ctx, &ecsmv1.EnableKeyRequest{Name: name, Version: version, RequestId: changeOf(options).id}))
}

// DeleteKey deletes a disabled version, or a disabled WholeKey.
func (c *Client) DeleteKey(ctx context.Context, name string, version uint32, options ...ChangeOption) error {
	_, err := c.keys.DeleteKey(ctx, &ecsmv1.DeleteKeyRequest{Name: name, Version: version, RequestId: changeOf(options).id})
	return err
}

// UndeleteKey brings back, disabled, what has been deleted and not yet purged.
func (c *Client) UndeleteKey(ctx context.Context, name string, version uint32, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.UndeleteKey(ctx, &ecsmv1.UndeleteKeyRequest{Name: name, Version: version, RequestId: changeOf(options).id}))
}

// PurgeKey destroys a deleted version for good, or with WholeKey all that was deleted under the name.
func (c *Client) PurgeKey(ctx context.Context, name string, version uint32, options ...ChangeOption) error {
	_, err := c.keys.PurgeKey(ctx, &ecsmv1.PurgeKeyRequest{Name: name, Version: version, RequestId: changeOf(options).id})
	return err
}

// PublishKey serves a signing key's JWKS to anyone.
func (c *Client) PublishKey(ctx context.Context, name string, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.PublishKey(ctx, &ecsmv1.PublishKeyRequest{Name: name, RequestId: changeOf(options).id}))
}

// UnpublishKey undoes PublishKey.
func (c *Client) UnpublishKey(ctx context.Context, name string, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.UnpublishKey(ctx, &ecsmv1.UnpublishKeyRequest{Name: name, RequestId: changeOf(options).id}))
}

// SetKeyCertificate keeps a certificate with the version that has its public key, in place of any
// other. The chain is DER, as in a tls.Certificate: the key's own, and then any issuers in order.
func (c *Client) SetKeyCertificate(ctx context.Context, name string, chain [][]byte, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.SetKeyCertificate(ctx, &ecsmv1.SetKeyCertificateRequest{Name: name, CertificateChain: chain, RequestId: changeOf(options).id}))
}

// RemoveKeyCertificate removes the certificates of a version, or with 0 of the primary.
func (c *Client) RemoveKeyCertificate(ctx context.Context, name string, version uint32, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.RemoveKeyCertificate(ctx, &ecsmv1.RemoveKeyCertificateRequest{Name: name, Version: version, RequestId: changeOf(options).id}))
}

// UpdateKey applies the options Description, Labels and WithoutLabels.
func (c *Client) UpdateKey(ctx context.Context, name string, options ...ChangeOption) (*ecsmv1.Key, error) {
	how := changeOf(options)
	return keyOf(c.keys.UpdateKey(ctx, &ecsmv1.UpdateKeyRequest{Name: name, Description: how.description, Labels: how.labels, RemoveLabels: how.removedLabels, RequestId: how.id}))
}

// ProtectKey keeps a key and its versions from being deleted.
func (c *Client) ProtectKey(ctx context.Context, name string, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.ProtectKey(ctx, &ecsmv1.ProtectKeyRequest{Name: name, RequestId: changeOf(options).id}))
}

// UnprotectKey undoes ProtectKey.
func (c *Client) UnprotectKey(ctx context.Context, name string, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.UnprotectKey(ctx, &ecsmv1.UnprotectKeyRequest{Name: name, RequestId: changeOf(options).id}))
}

// SetKeySchedule has the servers rotate a key by themselves. A nil schedule ends that.
func (c *Client) SetKeySchedule(ctx context.Context, name string, schedule *ecsmv1.RotationSchedule, options ...ChangeOption) (*ecsmv1.Key, error) {
	return keyOf(c.keys.SetKeySchedule(ctx, &ecsmv1.SetKeyScheduleRequest{Name: name, Schedule: schedule, RequestId: changeOf(options).id}))
}

// GetKeyUsage returns who last used each version, and when.
func (c *Client) GetKeyUsage(ctx context.Context, name string) (*ecsmv1.GetKeyUsageResponse, error) {
	return c.keys.GetKeyUsage(ctx, &ecsmv1.GetKeyUsageRequest{Name: name})
}

// A ListOption narrows ListKeys.
type ListOption func(*ecsmv1.ListKeysRequest)

// Labelled keeps the keys that have all of these labels.
func Labelled(labels map[string]string) ListOption {
	return func(r *ecsmv1.ListKeysRequest) { r.Labels = labels }
}

// UnusedFor keeps the keys that are older than this, and have not been used for as long.
func UnusedFor(length time.Duration) ListOption {
	return func(r *ecsmv1.ListKeysRequest) { r.UnusedForSeconds = int64((length + time.Second - 1) / time.Second) }
}

// ListKeys yields the keys whose names start with prefix. A key that is damaged in the store is a
// DataLoss error, and the rest follow. Any other error is the last item.
func (c *Client) ListKeys(ctx context.Context, prefix string, options ...ListOption) iter.Seq2[*ecsmv1.Key, error] {
	return pages(func(token string) (page[*ecsmv1.Key], error) {
		request := &ecsmv1.ListKeysRequest{Prefix: prefix, PageToken: token}
		for _, option := range options {
			option(request)
		}
		r, err := c.keys.ListKeys(ctx, request)
		return page[*ecsmv1.Key]{r.GetKeys(), r.GetUnreadable(), r.GetNextPageToken()}, err
	})
}

// ListDeletedKeys is ListKeys for what can still be brought back.
func (c *Client) ListDeletedKeys(ctx context.Context, prefix string) iter.Seq2[*ecsmv1.DeletedKey, error] {
	return pages(func(token string) (page[*ecsmv1.DeletedKey], error) {
		r, err := c.keys.ListDeletedKeys(ctx, &ecsmv1.ListDeletedKeysRequest{Prefix: prefix, PageToken: token})
		return page[*ecsmv1.DeletedKey]{r.GetKeys(), r.GetUnreadable(), r.GetNextPageToken()}, err
	})
}

// KeyHistory yields the changes made under a name, oldest first. An error is the last item.
func (c *Client) KeyHistory(ctx context.Context, name string) iter.Seq2[*ecsmv1.KeyChange, error] {
	return pages(func(token string) (page[*ecsmv1.KeyChange], error) {
		r, err := c.keys.GetKeyHistory(ctx, &ecsmv1.GetKeyHistoryRequest{Name: name, PageToken: token})
		return page[*ecsmv1.KeyChange]{r.GetChanges(), nil, r.GetNextPageToken()}, err
	})
}

type page[Item any] struct {
	items      []Item
	unreadable []string
	next       string
}

func pages[Item any](fetch func(token string) (page[Item], error)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		var none Item
		for token := ""; ; {
			page, err := fetch(token)
			if err != nil {
				yield(none, err)
				return
			}
			for _, item := range page.items {
				if !yield(item, nil) {
					return
				}
			}
			for _, name := range page.unreadable {
				if !yield(none, status.Errorf(codes.DataLoss, "key %q is damaged in the store; GetKey gives the cause", name)) {
					return
				}
			}
			if token = page.next; token == "" {
				return
			}
		}
	}
}
