class << Primitive
  def asn1_bytes(source) = to_str(responds_to?(source, :to_der) ? source.to_der : source).b

  def asn1_names(name)
    name = to_str(name)
    @asn1_registered&.[](name) || asn1_identify(name)&.then { @asn1_registered&.[](it[0]) || it }
  end

  def asn1_register(names) = names.each { (@asn1_registered ||= {})[it] = names }
end

module OpenSSL
  module ASN1
    # Writes DER, and reads BER.
    module Coding
      TAG_CLASSES = %i[UNIVERSAL APPLICATION CONTEXT_SPECIFIC PRIVATE].freeze
      CONSTRUCTED = 0x20
      LONG_TAG = 31
      INDEFINITE = 0x80
      DEEPEST = 200
      TIME_FORMATS = { UTCTIME => [/\A(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?Z\z/, "%y%m%d%H%M%SZ", 1950..2049],
                       GENERALIZEDTIME => [/\A(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?Z\z/, "%Y%m%d%H%M%SZ", 0..9999] }.freeze

      class << self
        def universal_tag(node) = CLASSES.key(node.class) || CLASSES.find { |_, owner| owner === node }&.first

        # `[dotted, short_name, long_name]`
        def names(name, is_needed: true) = Primitive.asn1_names(name) || (raise ASN1Error, "invalid OBJECT ID: #{name}" if is_needed)

        def register(*given)
          given = given.map { -Primitive.to_str(it) }
          raise ASN1Error, "oid exists" if names(given[0])[1] || given.drop(1).any? { names(it, is_needed: false) }

          Primitive.asn1_register(given) && true
        end

        def encode(node)
          tag = node.tag or raise ASN1Error, "tag number not specified"
          is_constructed = Constructive === node || (!(Tagged === node) && Array === node.value)
          raise ASN1Error, "indefinite length form cannot be used with the primitive encoding" if node.indefinite_length && !is_constructed

          own_tag = universal_tag(node)
          body = is_constructed ? members(node) : contents(own_tag, node)
          shape = [is_constructed, node.indefinite_length]
          return wrap(body, Primitive.to_c_int(tag), node.tag_class, *shape) unless Tagged === node && node.tagging == :EXPLICIT
          raise ASN1Error, "explicit tagging of unknown tag" unless own_tag

          wrap(wrap(body, own_tag, :UNIVERSAL, *shape), Primitive.to_c_int(tag), node.tag_class, true, node.indefinite_length)
        end

        def wrap(body, tag, tag_class, is_constructed, is_indefinite = false)
          class_number = TAG_CLASSES.index(tag_class) or raise ASN1Error, "invalid tag class: #{tag_class}"
          first = (class_number << 6) | (is_constructed ? CONSTRUCTED : 0)
          head = tag < LONG_TAG ? [first | tag].pack("C") : [first | LONG_TAG, tag].pack("Cw")
          return head << INDEFINITE << body << "\0\0" if is_indefinite

          size = body.bytesize
          count = (size.bit_length + 7) / 8
          (size < 128 ? head << size : head << (0x80 | count) << Primitive.bn_bytes(size, count)) << body
        end

        def decode(source, is_single: false, &visit)
          bytes = Primitive.asn1_bytes(source)
          nodes, at = [], 0
          while at < bytes.size || (is_single && nodes.empty?)
            raise ASN1Error, "Type mismatch. Total bytes read: #{at} Bytes available: #{bytes.size}" if is_single && at > 0

            node, at = read(bytes, at, bytes.size, 0, visit)
            nodes << node
          end
          nodes
        end

        # The encodings of a constructed value's members, as they stand.
        def split(der)
          *, at, size = header(der, 0, der.bytesize)
          stop, parts = at + definite(size), []
          while at < stop
            *, start, size = header(der, at, stop)
            parts << der.byteslice(at...(at = start + definite(size)))
          end
          parts
        end

        # `[tag, contents]`
        def open(der) = header(der, 0, der.bytesize).then { |tag, *, start, size| [tag, der.byteslice(start, definite(size))] }

        # One value in BER, with every length made definite and every octet string whole. DER stays as it is.
        def definite_form(bytes) = flatten(bytes, 0, bytes.bytesize, 0)[0]

        private

        def flatten(bytes, at, limit, depth)
          raise ASN1Error, "nesting depth #{depth} exceeds limit" if depth > DEEPEST

          tag, tag_class, is_constructed, start, size = header(bytes, at, limit)
          return [bytes.byteslice(at...(start + size)), start + size] unless is_constructed

          members, at = [], start
          until size ? at == start + size : at + 2 <= limit && bytes.byteslice(at, 2) == "\0\0"
            member, at = flatten(bytes, at, size ? start + size : limit, depth + 1)
            members << member
          end
          is_string = tag == OCTET_STRING && tag_class == :UNIVERSAL
          [wrap((is_string ? members.map { Coding.open(it)[1] } : members).join.b, tag, tag_class, !is_string), size ? at : at + 2]
        end

        def definite(size) = size || raise(ASN1Error, "indefinite length")

        def members(node)
          all = Primitive.to_ary(node.value.respond_to?(:to_a) && !node.value.nil? ? node.value.to_a : node.value)
          all = all[...-1] if node.indefinite_length && EndOfContent === all.last
          raise ASN1Error, "indefinite length value cannot contain EOC" if node.indefinite_length && all.any?(EndOfContent)

          all.each_with_object("".b) { |member, body| body << Primitive.asn1_bytes(member) }
        end

        def contents(tag, node)
          value = node.value
          case tag
          when EOC then value == "" ? "".b : raise(ASN1Error, "EOC content must be empty")
          when BOOLEAN then value.nil? ? raise(TypeError, "Can't convert nil into Boolean") : (value ? "\xFF" : "\0").b
          when INTEGER, ENUMERATED then twos_complement(Primitive.bn_value(value))
          when BIT_STRING then bits(Primitive.to_str(value).b, Primitive.to_c_int(node.unused_bits))
          when NULL then value.nil? ? "".b : raise(ASN1Error, "nil expected")
          when OBJECT then names(value)[0].split(".").map(&:to_i).then { |first, second, *rest| [(first * 40) + second, *rest].pack("w*") }
          when UTCTIME, GENERALIZEDTIME then time_text(Time.at(value.nil? ? Primitive.to_int(value) : value.to_i).utc, *TIME_FORMATS[tag])
          else Primitive.to_str(value).b
          end
        end

        def twos_complement(number) = ((number.bit_length / 8) + 1).then { Primitive.bn_bytes(number % (1 << (it * 8)), it) }
        def time_text(time, _, format, years) = years.cover?(time.year) ? time.strftime(format).b : raise(ASN1Error, "illegal time value")

        def bits(bytes, unused)
          raise ASN1Error, "unused_bits for a bitstring value must be in the range 0 to 7" unless unused.between?(0, 7)

          bytes.setbyte(-1, bytes.getbyte(-1) >> unused << unused) unless bytes.empty?
          [unused].pack("C") << bytes
        end

        # `[tag, tag_class, is_constructed, start_of_contents, size_or_nil]`
        def header(bytes, at, limit)
          take = -> { at < limit ? bytes.getbyte((at += 1) - 1) : raise(ASN1Error, "header too long") }
          first = take.call
          tag = first & LONG_TAG
          if tag == LONG_TAG
            tag = 0
            until (byte = take.call).tap { tag = (tag << 7) | (it & 0x7f) } < 0x80
              raise ASN1Error, "header too long" if tag >= 1 << 24 || byte.nil?
            end
          end
          size = take.call
          size = size == INDEFINITE ? nil : (size & 0x7f).times.inject(0) { |total, _| (total << 8) | take.call } if size >= INDEFINITE
          raise ASN1Error, "too long" if size ? size > limit - at : first.nobits?(CONSTRUCTED)

          [tag, TAG_CLASSES[first >> 6], first.anybits?(CONSTRUCTED), at, size]
        end

        # Gives the value, and where it ends.
        def read(bytes, at, limit, depth, visit)
          raise ASN1Error, "nesting depth #{depth} exceeds limit" if depth > DEEPEST

          tag, tag_class, is_constructed, start, size = header(bytes, at, limit)
          visit&.call([depth, at, start - at, size || 0, is_constructed, tag_class, tag])
          return [leaf(tag, tag_class, bytes.byteslice(start, size)), start + size] unless is_constructed

          all, at, stop = [], start, size ? start + size : limit
          until size && at == stop
            raise ASN1Error, "EOC missing in indefinite length value" if at == stop

            member, at = read(bytes, at, stop, depth + 1, visit)
            break if !size && EndOfContent === member

            all << member
          end
          [branch(tag, tag_class, all).tap { it.indefinite_length = !size }, at]
        end

        def branch(tag, tag_class, all)
          return ASN1Data.new(all, tag, tag_class) unless tag_class == :UNIVERSAL

          [SEQUENCE, SET].include?(tag) ? CLASSES[tag].new(all) : Constructive.new(all, tag, nil, tag_class)
        end

        def leaf(tag, tag_class, bytes)
          owner = CLASSES[tag] if tag_class == :UNIVERSAL
          return ASN1Data.new(bytes, tag, tag_class) unless owner
          return bytes.empty? ? owner.new : raise(ASN1Error, "EOC not properly encoded") if tag == EOC

          owner.new(value_of(tag, bytes)).tap { it.unused_bits = bytes.getbyte(0) if tag == BIT_STRING }
        end

        def value_of(tag, bytes)
          case tag
          when BOOLEAN then bytes.size == 1 ? bytes != "\0" : raise(ASN1Error, "invalid length for boolean")
          when INTEGER, ENUMERATED then integer_of(bytes)
          when BIT_STRING then bits(bytes.byteslice(1..) || raise(ASN1Error, "string too short"), bytes.getbyte(0)).byteslice(1..)
          when NULL then raise ASN1Error, "null is wrong length" unless bytes.empty?
          when OBJECT then names(dotted_of(bytes)).then { (it[1] || it[0]).dup }
          when UTCTIME, GENERALIZEDTIME then time_of(bytes, tag)
          else bytes
          end
        end

        def integer_of(bytes)
          number = BN.new(bytes, 2).to_i
          number -= 1 << (bytes.size * 8) if bytes.getbyte(0).to_i >= 0x80
          twos_complement(number) == bytes ? BN.new(number) : raise(ASN1Error, "illegal padding")
        end

        def dotted_of(bytes)
          first, *rest = numbers = bytes.unpack("w*")
          raise ASN1Error, "invalid object encoding" unless first && numbers.pack("w*") == bytes

          [[first / 40, 2].min].then { [it[0], first - (it[0] * 40), *rest] }.join(".")
        end

        def time_of(text, tag)
          year, *rest = TIME_FORMATS[tag][0].match(text)&.captures&.map(&:to_i) || raise(ASN1Error, "bad time format: #{text.inspect}")
          Time.utc(tag == UTCTIME ? year + (year < 50 ? 2000 : 1900) : year, *rest)
        end
      end
    end
  end
end
