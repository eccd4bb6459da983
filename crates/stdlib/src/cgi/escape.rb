class CGI
  # Escaping for URLs and HTML.
  module Escape
    @@accept_charset = Encoding::UTF_8

    def escape(text) = Primitive.cgi_percent_encode(text, "+")
    def escapeURIComponent(text) = Primitive.cgi_percent_encode(text, "%20")
    alias escape_uri_component escapeURIComponent

    def unescape(text, encoding = @@accept_charset) = Primitive.cgi_percent_decode(text, encoding, " ")
    def unescapeURIComponent(text, encoding = @@accept_charset) = Primitive.cgi_percent_decode(text, encoding, "+")
    alias unescape_uri_component unescapeURIComponent

    def escapeHTML(text) = Primitive.cgi_convert(text) { |plain| Primitive.html_escape(plain) || String.new(plain) }
    alias escape_html escapeHTML
    alias h escapeHTML

    def unescapeHTML(text)
      Primitive.cgi_convert(text) do |plain|
        references = /&(?:amp|lt|gt|quot|apos|#\d+|#[xX]\h+);/
        encoding = plain.encoding
        plain.b.gsub(references) { |reference| Primitive.cgi_character(reference, encoding) }.force_encoding(encoding)
      end
    end
    alias unescape_html unescapeHTML

    def escapeElement(text, *names) = Primitive.cgi_each_tag(text, names, "<", ">") { |tag| CGI.escapeHTML(tag) }
    alias escape_element escapeElement

    def unescapeElement(text, *names)
      Primitive.cgi_each_tag(text, names, "&lt;", "&gt;") { |tag| CGI.unescapeHTML(tag) }
    end
    alias unescape_element unescapeElement
  end

  include Escape
  extend Escape
end

class << Primitive
  # Runs the block on `text` in an ASCII-compatible encoding.
  def cgi_convert(text)
    text = Primitive.to_str(text)
    keeping_last_match do
      text.encoding.ascii_compatible? ? yield(text) : yield(text.encode(Encoding::UTF_8)).encode(text.encoding)
    end
  end

  def cgi_percent_encode(text, space)
    text = Primitive.to_str(text)
    @cgi_byte_codes ||= (0..255).to_h { |byte| [byte.chr.b, format("%%%02X", byte)] }
    keeping_last_match do
      text.b.gsub(/[^A-Za-z0-9\-._~]/) { |byte| byte == " " ? space : @cgi_byte_codes[byte] }.force_encoding(text.encoding)
    end
  end

  def cgi_percent_decode(text, encoding, plus)
    text = Primitive.to_str(text)
    bytes = keeping_last_match { text.b.tr("+", plus).gsub(/(?:%\h\h)+/) { |run| [run.delete("%")].pack("H*") } }
    bytes.force_encoding(encoding).valid_encoding? ? bytes : bytes.force_encoding(text.encoding)
  end

  def cgi_character(reference, encoding)
    unless reference.start_with?("&#")
      return { "&amp;" => "&", "&lt;" => "<", "&gt;" => ">", "&quot;" => '"', "&apos;" => "'" }[reference]
    end

    code = reference.match?(/x/i) ? reference[3..].to_i(16) : reference[2..].to_i
    return [code].pack("U").b if encoding == Encoding::UTF_8 && code < 0x10ffff

    code < (encoding == Encoding::ISO_8859_1 ? 256 : 128) ? code.chr.b : reference
  end

  def cgi_each_tag(text, names, opener, closer, &block)
    names = names.first if Array === names.first
    return text if names.empty?

    tag = %r{#{opener}/?(?:#{names.join('|')})\b(?>(?!#{opener}|#{closer}).)*+(?:#{closer})?}im
    keeping_last_match { text.gsub(tag, &block) }
  end
end
