# DER as text, and the short forms that the other files build DER with.
class << Primitive
  def pem_source(source) = asn1_bytes(IO === source ? source.read : source)

  # `[label, headers, der]` for each block. Text around them, a BOM included, is skipped.
  def pem_blocks(bytes)
    open = nil
    bytes.delete_prefix("\xEF\xBB\xBF".b).each_line.filter_map do |line|
      label = line[/\A-----(?:BEGIN|END) (.*)-----\s*\z/n, 1]
      next open&.[](line.include?(":") ? 1 : 2)&.concat(line).then { nil } unless label

      ended, open = open, (line.start_with?("-----BEGIN") ? [label, "".b, "".b] : nil)
      [label, ended[1], ended[2].unpack1("m")] if !open && ended&.first == label
    end
  end

  # DER comes first, or PEM text inside a certificate could pass for that certificate.
  def pem_candidates(source, *labels)
    bytes = pem_source(source)
    (bytes.start_with?("\x30") ? [bytes] : []) + pem_blocks(bytes).filter_map { |label, _, der| der if labels.include?(label) }
  end

  def pem_text(label, der, headers = "") = "-----BEGIN #{label}-----\n#{headers}#{[der].pack("m48")}-----END #{label}-----\n".b

  # A member is DER, a node, an Integer, or nil to leave it out.
  def der_sequence(*members) = der_tagged(OpenSSL::ASN1::SEQUENCE, members, :UNIVERSAL)

  def der_tagged(tag, members, tag_class = :CONTEXT_SPECIFIC)
    body = members.compact.map { asn1_bytes(Integer === it || OpenSSL::BN === it ? OpenSSL::ASN1::Integer(it) : it) }.join.b
    OpenSSL::ASN1::Coding.wrap(body, tag, tag_class, true)
  end

  def der_split(der) = OpenSSL::ASN1::Coding.split(der)
  def der_value(der) = OpenSSL::ASN1.decode(der).value
  def der_id(name) = OpenSSL::ASN1::ObjectId(name)
  def der_time(time) = time.year.between?(1950, 2049) ? OpenSSL::ASN1::UTCTime(time) : OpenSSL::ASN1::GeneralizedTime(time)

  # The block's value, with a fault in its ASN.1 raised as `error_class`.
  def der_guard(error_class)
    yield
  rescue OpenSSL::ASN1::ASN1Error => error
    raise error_class, error.message, cause: nil
  end

  def openssl_check(value, owner) = owner === value ? value : raise(TypeError, "wrong argument type #{class_name(value)} (expected #{owner})")
end
