module OpenSSL
  # Trees of ASN.1 values. `asn1_coding.rb` turns them into bytes and back.
  module ASN1
    class ASN1Error < OpenSSLError
    end

    UNIVERSAL_TAG_NAME = %w[
      EOC BOOLEAN INTEGER BIT_STRING OCTET_STRING NULL OBJECT OBJECT_DESCRIPTOR EXTERNAL REAL ENUMERATED EMBEDDED_PDV UTF8STRING
      RELATIVE_OID - - SEQUENCE SET NUMERICSTRING PRINTABLESTRING T61STRING VIDEOTEXSTRING IA5STRING UTCTIME GENERALIZEDTIME
      GRAPHICSTRING ISO64STRING GENERALSTRING UNIVERSALSTRING CHARACTER_STRING BMPSTRING
    ].map { it.freeze unless it == "-" }.freeze
    UNIVERSAL_TAG_NAME.each_with_index { |name, tag| const_set(name, tag) if name }

    class ASN1Data
      attr_accessor :value, :tag, :tag_class, :indefinite_length
      alias infinite_length indefinite_length
      alias infinite_length= indefinite_length=

      def initialize(value, tag, tag_class)
        raise ASN1Error, "invalid tag class" unless Symbol === tag_class

        @value = value
        @tag = tag
        @tag_class = tag_class
        @indefinite_length = false
      end

      def to_der = Coding.encode(self)
    end

    # A value of one of the universal types, which may go under another tag.
    module Tagged
      attr_accessor :tagging

      def initialize(value, tag = nil, tagging = nil, tag_class = nil)
        tag ||= Coding.universal_tag(self) or raise ASN1Error, "must specify tag number"
        raise ASN1Error, "invalid tagging method" unless tagging.nil? || Symbol === tagging

        super(value, tag, tag_class || (tagging ? :CONTEXT_SPECIFIC : :UNIVERSAL))
        @tagging = tagging
      end
    end

    simple = const_set(:Primitive, Class.new(ASN1Data) do
      include Tagged
      undef_method :indefinite_length=, :infinite_length=
    end)

    class Constructive < ASN1Data
      include Tagged
      include Enumerable

      def each(&) = block_given? ? tap { value.each(&) } : enum_for(:each)
    end

    CLASSES = {
      EOC => :EndOfContent, BOOLEAN => :Boolean, INTEGER => :Integer, BIT_STRING => :BitString, OCTET_STRING => :OctetString,
      NULL => :Null, OBJECT => :ObjectId, ENUMERATED => :Enumerated, UTF8STRING => :UTF8String, SEQUENCE => :Sequence, SET => :Set,
      NUMERICSTRING => :NumericString, PRINTABLESTRING => :PrintableString, T61STRING => :T61String,
      VIDEOTEXSTRING => :VideotexString, IA5STRING => :IA5String, UTCTIME => :UTCTime, GENERALIZEDTIME => :GeneralizedTime,
      GRAPHICSTRING => :GraphicString, ISO64STRING => :ISO64String, GENERALSTRING => :GeneralString,
      UNIVERSALSTRING => :UniversalString, BMPSTRING => :BMPString
    }.to_h do |tag, name|
      made = const_set(name, Class.new({ EOC => ASN1Data, SEQUENCE => Constructive, SET => Constructive }.fetch(tag, simple)))
      define_method(name) { |*arguments| made.new(*arguments) }
      module_function name
      [tag, made]
    end.freeze
    private_constant :Tagged, :CLASSES

    class EndOfContent
      def initialize = super("", EOC, :UNIVERSAL)
    end

    class BitString
      attr_writer :unused_bits

      def unused_bits = @unused_bits || 0
    end

    class ObjectId
      def self.register(dotted, short_name, long_name) = Coding.register(dotted, short_name, long_name)

      def oid = Coding.names(value)[0].dup
      def sn = Coding.names(value, is_needed: false)&.[](1)&.dup
      def ln = Coding.names(value, is_needed: false)&.[](2)&.dup
      alias short_name sn
      alias long_name ln
      def ==(other) = ObjectId === other && oid == other.oid
    end

    module_function

    def decode(source) = Coding.decode(source, is_single: true)[0]
    def decode_all(source) = Coding.decode(source)
    def traverse(source, &) = Coding.decode(source, is_single: true, &).then { nil }
  end
end
