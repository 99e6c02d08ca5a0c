{key: customer.country}
