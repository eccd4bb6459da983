Primitive.define_cgi

class CGI
  # Escaping for URLs and HTML.
  module Escape
    @@accept_charset = Encoding::UTF_8

    def escape(text) = Primitive.cgi_percent_encode(text, true)
    def escapeURIComponent(text) = Primitive.cgi_percent_encode(text, false)
    alias escape_uri_component escapeURIComponent

    def unescape(text, encoding = @@accept_charset) = Primitive.cgi_percent_decode(text, true, encoding)
    def unescapeURIComponent(text, encoding = @@accept_charset) = Primitive.cgi_percent_decode(text, false, encoding)
    alias unescape_uri_component unescapeURIComponent

    def escapeHTML(text) = Primitive.cgi_convert(text) { |plain| Primitive.html_escape(plain) || Primitive.string_copy(plain) }
    alias escape_html escapeHTML
    alias h escapeHTML

    def unescapeHTML(text) = Primitive.cgi_convert(text) { |plain| Primitive.cgi_read_references(plain) }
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
    text.encoding.ascii_compatible? ? yield(text) : yield(text.encode(Encoding::UTF_8)).encode(text.encoding)
  end

  def cgi_each_tag(text, names, opener, closer, &block)
    names = names.first if Array === names.first
    return text if names.empty?

    tag = %r{#{opener}/?(?:#{names.join('|')})\b(?>(?!#{opener}|#{closer}).)*+(?:#{closer})?}im
    keeping_last_match { text.gsub(tag, &block) }
  end
end
