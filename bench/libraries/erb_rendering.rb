# The erb library: a page compiled once and rendered often, and a short template compiled for each use.
require "erb"

PAGES = 6_000
Product = Struct.new(:id, :name, :price, :tags)

class Catalogue
  include ERB::Util

  ERB.new(<<~HTML, trim_mode: "-").def_method(self, "render(title, products)")
    <h1><%= h title %></h1>
    <table>
    <% products.each_with_index do |product, index| -%>
      <tr class="<%= index.even? ? "even" : "odd" %>">
        <td><a href="/products/<%= product.id %>"><%= h product.name %></a></td>
        <td><%= format("%.2f", product.price) %></td>
    <% unless product.tags.empty? -%>
        <td><%= h product.tags.join(", ") %></td>
    <% end -%>
      </tr>
    <% end -%>
    </table>
  HTML
end

products = Array.new(40) { |id| Product.new(id, "Café <#{id}> & more", id * 1.25, ["new", "sale", "\"last\""].first(id % 4)) }
catalogue = Catalogue.new

started = Process.clock_gettime(Process::CLOCK_MONOTONIC)
checksum = PAGES.times.sum { |page| catalogue.render("Page #{page}", products).bytesize }
checksum += (PAGES / 2).times.sum do |count|
  ERB.new("Dear <%= name %>, you have <%= count %> message<% if count != 1 %>s<% end %>.").result_with_hash(name: "Zoë", count:).size
end
elapsed = Process.clock_gettime(Process::CLOCK_MONOTONIC) - started

puts checksum
$stderr.puts format("seconds %.6f", elapsed)
