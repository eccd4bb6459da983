# Encoding's names, defaults and errors.
class Encoding
  class << self
    undef_method :new

    def list = Primitive.ivar(Primitive, :encodings).dup

    def name_list
      names = list.flat_map { |encoding| Primitive.encoding_names(encoding) }
      names + %w[locale external filesystem internal].map(&:freeze)
    end

    def aliases
      list.each_with_object({}) { |encoding, all| encoding.names.drop(1).each { |name| all[name] = encoding.name } }
    end

    def locale_charmap = "UTF-8".encode(US_ASCII)
    def default_external = Primitive.ivar(Primitive, :default_external)
    def default_internal = Primitive.ivar(Primitive, :default_internal)

    def default_external=(encoding)
      Primitive.warn_verbose("setting Encoding.default_external")
      raise ArgumentError, "default external can not be nil" if encoding.nil?

      Primitive.set_ivar(Primitive, :default_external, Primitive.to_encoding(encoding))
    end

    def default_internal=(encoding)
      Primitive.warn_verbose("setting Encoding.default_internal")
      Primitive.set_ivar(Primitive, :default_internal, encoding.nil? ? nil : Primitive.to_encoding(encoding))
    end

    def find(name)
      return name if Primitive.is_a?(name, Encoding)

      name = Primitive.to_str(name)
      name.casecmp?("internal") ? default_internal : Primitive.to_encoding(name)
    end
  end

  def names
    special = %w[locale external filesystem internal].select { |name| Encoding.find(name) == self }
    Primitive.encoding_names(self) + special.map(&:freeze)
  end

  def inspect = "#<Encoding:#{Primitive.encoding_shown(self)}#{" (dummy)" if dummy?}>".force_encoding(US_ASCII)
  def clone(freeze: nil) = raise(TypeError, "can't clone")
  def dup = raise(TypeError, "can't copy singleton #{name}")
  def _dump(_depth = nil) = name
  def self._load(name) = find(name)

  class ConverterNotFoundError < EncodingError
  end

  class UndefinedConversionError < EncodingError
    attr_reader :source_encoding, :destination_encoding, :error_char

    def source_encoding_name = @source_encoding&.name
    def destination_encoding_name = @destination_encoding&.name
  end

  class InvalidByteSequenceError < EncodingError
    attr_reader :source_encoding, :destination_encoding, :error_bytes, :readagain_bytes

    def source_encoding_name = @source_encoding&.name
    def destination_encoding_name = @destination_encoding&.name
    def incomplete_input? = @incomplete_input
  end
end

class << Primitive
  def encoding_shown(encoding) = encoding == Encoding::BINARY ? "BINARY (ASCII-8BIT)" : encoding.name

  # Bytes from the system, tagged with the external encoding and converted to the internal one if they can be.
  def external_string(bytes, encoding = @default_external)
    bytes.force_encoding(encoding)
    return bytes.force_encoding(Encoding::BINARY) if encoding == Encoding::US_ASCII && !bytes.ascii_only?

    @default_internal ? bytes.encode(@default_internal) : bytes
  rescue EncodingError
    bytes
  end
end
