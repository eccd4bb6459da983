makers = Array.new(8) { |number| Maker.create!(name: "Maker #{number} & Söhne") }
200.times do |number|
  Product.create!(maker: makers[number % 8], name: "Product <#{number}>", price: (number * 13.37) + 1,
                  notes: "A fine thing for every day. " * ((number % 5) + 1), listed_at: Time.utc(2020) + number.days)
end
