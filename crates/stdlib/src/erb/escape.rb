class ERB
  module Escape
    module_function

    def html_escape(value)
      text = String === value ? value : Primitive.to_s(value)
      escaped = Primitive.html_escape(text)
      return escaped || text unless false == escaped

      require "cgi/escape"
      CGI.escapeHTML(text)
    end
  end
end
