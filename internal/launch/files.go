package launch

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"os"
)

// pageSize is what every control file has room for from the start.
const pageSize = 4096

// overwrite rewrites a control file in place, which works on a full disk too. The file begins with a checksum and a length,
// so that a reader who comes in between gets an error.
func overwrite(dir *os.Root, name string, v any) error {
	content, err := json.Marshal(v)
	if err != nil {
		return err
	}
	data := binary.LittleEndian.AppendUint32(nil, crc32.ChecksumIEEE(content))
	data = binary.LittleEndian.AppendUint32(data, uint32(len(content)))
	data = append(data, content...)
	data = append(data, make([]byte, max(0, pageSize-len(data)))...)

	file, err := dir.OpenFile(name, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	return errors.Join(err, file.Close())
}

var errTorn = errors.New("a control file is torn")

// read tries a few times, since a writer takes only a moment.
func read[T any](dir *os.Root, name string) (v T, err error) {
	const header = 8
	for range 3 {
		data, err := dir.ReadFile(name)
		if err != nil {
			return v, err
		}
		if len(data) < header {
			continue
		}
		end := min(len(data), header+int(binary.LittleEndian.Uint32(data[4:])))
		if crc32.ChecksumIEEE(data[header:end]) == binary.LittleEndian.Uint32(data) {
			return v, json.Unmarshal(data[header:end], &v)
		}
	}
	return v, errTorn
}
