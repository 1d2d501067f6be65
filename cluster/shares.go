package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// MarshalJSON writes the shares as an object, in their order.
func (s Shares) MarshalJSON() ([]byte, error) {
	object := []byte{'{'}
	for i, share := range s {
		member, err := json.Marshal(map[string]float64{share.On: share.Share})
		if err != nil {
			return nil, err
		}
		if i > 0 {
			object = append(object, ',')
		}
		object = append(object, member[1:len(member)-1]...)
	}
	return append(object, '}'), nil
}

// UnmarshalJSON reads an object from name to share, keeping its order. A name may appear once.
func (s *Shares) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	opening, err := decoder.Token()
	if err != nil || opening == nil {
		return err
	}
	if opening != json.Delim('{') {
		return errors.New("shares must be an object from name to number")
	}
	var shares Shares
	seen := map[string]bool{}
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string)
		var share *float64
		if err := decoder.Decode(&share); err != nil || share == nil {
			return fmt.Errorf("the share on %q must be a number", name)
		}
		if seen[name] {
			return fmt.Errorf("the share on %q is given twice", name)
		}
		seen[name] = true
		shares = append(shares, Share{On: name, Share: *share})
	}
	*s = shares
	return nil
}
