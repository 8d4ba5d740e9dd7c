// A ZIP archive without compression: the one way for every browser to save folders.

const CRC_TABLE = Uint32Array.from({ length: 256 }, (_, crc) => {
  for (let bit = 0; bit < 8; bit++) crc = crc & 1 ? 0xedb88320 ^ (crc >>> 1) : crc >>> 1;
  return crc;
});
const crc32 = (bytes) => ~bytes.reduce((crc, byte) => CRC_TABLE[(crc ^ byte) & 255] ^ (crc >>> 8), ~0);

const u16 = (value) => [value & 255, (value >>> 8) & 255];
const u32 = (value) => [...u16(value), ...u16(value >>> 16)];
const zeros = (count) => Array(count).fill(0);
const record = (...fields) => Uint8Array.from(fields.flat());

/** `files` are `{name, blob}`, with ASCII names. */
export async function zip(files) {
  const now = new Date();
  const time = u16((now.getHours() << 11) | (now.getMinutes() << 5));
  const date = u16(((now.getFullYear() - 1980) << 9) | ((now.getMonth() + 1) << 5) | now.getDate());
  const version = u16(20);
  const contents = [];
  const directory = [];
  let offset = 0;
  for (const { name, blob } of files) {
    const path = [...new TextEncoder().encode(name)];
    const crc = u32(crc32(new Uint8Array(await blob.arrayBuffer())));
    const size = u32(blob.size);
    const facts = [version, zeros(4), time, date, crc, size, size, u16(path.length), zeros(2)].flat();
    const header = record(u32(0x04034b50), facts, path);
    contents.push(header, blob);
    directory.push(record(u32(0x02014b50), version, facts, zeros(10), u32(offset), path));
    offset += header.length + blob.size;
  }
  const count = u16(files.length);
  const end = record(u32(0x06054b50), zeros(4), count, count, u32(new Blob(directory).size), u32(offset), zeros(2));
  return new Blob([...contents, ...directory, end], { type: "application/zip" });
}
